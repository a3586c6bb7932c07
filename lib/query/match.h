/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which samples meet a query's condition. Each test is made once for each distinct name, frame, stack node or set of
 * labels, and only the logic that joins them runs for each entry.
 */
#pragma once

#include "lib/profile.h"
#include "lib/query/query.h"

/* A sample's time while a selection works on it, as a number label in nanoseconds since 1970. */
#define LABEL_TIME "kstrobe.time"

/* The time that @comparison, one of time, compares with. Offsets count from @start_unix_ns. */
gint64 match_time_bound(const struct query_comparison *comparison, gint64 start_unix_ns);

/* For each entry of each series in turn, whether it meets the condition. Fails past a limit of regular expressions. */
guint8 *match_entries(Query *query, const Profile *profile, gint64 start_unix_ns, GError **error);

struct known_labels {
	gboolean (*has)(const char *key, const void *data);
	const void *data;
};

/* For each of @entries, whether it can meet the condition, if only these labels are known, and no frame or time. */
guint8 *match_possible(Query *query, const Profile *profile, GArray *entries, struct known_labels known,
		       GError **error);

/* For each of @entries, a number that it shares with those for which each comparison of a label turns out alike. */
guint32 *match_alike(Query *query, const Profile *profile, GArray *entries, GError **error);

/* A location, as one of the functions that were inlined at it. */
struct place {
	const struct location *location;
	guint32 line;
	char *name, *short_name; /* NULL until a test needs them */
};

typedef struct places {
	GArray *all;	 /* location by location, the innermost first */
	guint32 *starts; /* by location id, and one more */
} Places;

Places *places_create(const Profile *profile);
void places_destroy(Places *places);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Places, places_destroy)

/* For each place, whether it meets the condition, which is one frame(). */
guint8 *match_places(Query *query, const Profile *profile, Places *places, GError **error);
