/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each thread did, as pieces of time that do not overlap. One series of CPU time and one of waits make them. A
 * wait is as long as it was. A CPU sample lies around its moment, as long as its weight where there is room.
 */
#pragma once

#include "lib/timeline/threads.h"

struct piece {
	const struct timed_thread *thread;
	const struct entry *entry;
	const char *state;
	gint64 begin, end;
};

typedef struct chart {
	gint64 origin_unix_ns;			/* no sample is earlier; 0 if none has a time */
	const struct series *running, *waiting; /* either may be NULL */
	TimedThreads *threads;
	GArray *pieces; /* by thread and time */
} Chart;

Chart *chart_create(const Profile *profile, const GPtrArray *series, gboolean tells_hosts_apart);
void chart_destroy(Chart *chart);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chart, chart_destroy)

/* Whether @entry of @series has a time, and is no piece. */
gboolean chart_leaves_out(const Chart *chart, const struct series *series, const struct entry *entry);

/* The piece before or after the one at @index, if it is of the same thread. @step is -1 or 1. */
const struct piece *chart_neighbour(const Chart *chart, guint index, int step);

/* When the thread ran again after the wait at @index. */
gint64 chart_resumed_unix_ns(const Chart *chart, guint index);

/* Never before its beginning, and never past the end of time. */
gint64 entry_end_unix_ns(const struct entry *entry);
