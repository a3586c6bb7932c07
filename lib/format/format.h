/* SPDX-License-Identifier: GPL-2.0 */
/* The forms that a report can take. Each is one file here and one row in format.c. */
#pragma once

#include <stdio.h>

#include "lib/view.h"

/* What a format is given. */
struct report {
	const Profile *profile;
	const GPtrArray *series; /* those to show: exactly one, unless the format has FORMAT_ALL_SERIES */
	struct view view;
	guint max_rows;		 /* of a table; 0 is no limit */
	gboolean is_one_of_many; /* more reports will follow on the same output */
	const char *function;	 /* whose callers and callees are asked for, or NULL */

	/* For a survey whose profile has dropped its frames: the first series summed by those. Or both NULL. */
	const Profile *frames_profile;
	const struct series *frames_series;
};

enum format_flags {
	FORMAT_ALL_SERIES = 1 << 0,
	FORMAT_SHOWS_LOSSES = 1 << 1,
	FORMAT_BINARY = 1 << 2,
	FORMAT_WHOLE_FILE = 1 << 3, /* two reports cannot follow each other */
	FORMAT_FOR_PEOPLE = 1 << 4, /* it shortens names, unless told not to */
	FORMAT_NO_SUMMARY = 1 << 5,
	FORMAT_TAKES_FUNCTION = 1 << 6,
	FORMAT_FOR_VIEWER = 1 << 7, /* only servers offer it; it gets all series, and may show the first */
	FORMAT_ALL_LABELS = 1 << 8, /* a store must not sum any away */
	FORMAT_TIMES = 1 << 9,	    /* it needs each sample's own */
};

/* What a format does with the view's keys. */
enum format_keys {
	FORMAT_KEYS_ROWS,  /* makes a row of each combination */
	FORMAT_KEYS_ROOTS, /* puts labels above the stacks; by default, the thread's name */
	FORMAT_KEYS_NONE,
};

struct format {
	const char *name;
	/* The caller looks for write errors on @out. */
	gboolean (*write)(const struct report *report, FILE *out, GError **error);
	enum format_keys keys;
	guint flags;
};

/* By name, in any letter case, among those without @excluded_flags. */
const struct format *format_find(const char *name, guint excluded_flags);

/* Their names, joined by "|". */
char *format_list(guint excluded_flags);

gboolean format_callers(const struct report *report, FILE *out, GError **error);
gboolean format_folded(const struct report *report, FILE *out, GError **error);
gboolean format_graph(const struct report *report, FILE *out, GError **error);
gboolean format_html(const struct report *report, FILE *out, GError **error);
gboolean format_json(const struct report *report, FILE *out, GError **error);
gboolean format_latency(const struct report *report, FILE *out, GError **error);
gboolean format_pprof(const struct report *report, FILE *out, GError **error);
gboolean format_survey(const struct report *report, FILE *out, GError **error);
gboolean format_timeline(const struct report *report, FILE *out, GError **error);
gboolean format_top(const struct report *report, FILE *out, GError **error);
gboolean format_trace(const struct report *report, FILE *out, GError **error);
gboolean format_tree(const struct report *report, FILE *out, GError **error);
