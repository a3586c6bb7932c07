/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows /tmp/perf-PID.map, whose lines are "START SIZE NAME" with both numbers in hex. They carry no time, so each
 * is dated by when it appeared.
 */
#pragma once

#include "daemon/symbolize/jit/target.h"

/* Of more than this that is unread, only the end is read. */
#define PERF_MAP_MAX_UNREAD_BYTES ((gint64)64 << 20)
#define PERF_MAP_MAX_LINE_BYTES	  65536

typedef struct perf_map PerfMap;

/* @table must outlast it. */
PerfMap *perf_map_create(CodeTable *table);
void perf_map_destroy(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_destroy)

/* The file's name within /tmp. */
char *perf_map_name(const Target *target);

/* Reads what is new. With @is_snapshot the file is written whole, now and then, and not as code comes. */
void perf_map_read(PerfMap *map, const Target *target, gboolean is_snapshot);

/* Lets go of the file until the next read. */
void perf_map_rest(PerfMap *map);

/* Whether the process has written one. */
gboolean perf_map_exists(const PerfMap *map);

/* What is wrong with it, as the rest of a sentence that begins with its name; or NULL. */
const char *perf_map_problem(const PerfMap *map);
