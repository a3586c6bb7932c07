/* SPDX-License-Identifier: GPL-2.0 */
/* What --profiler names. Each is one row in profiler.c, which says what sources it takes. */
#pragma once

#include "daemon/capture/event.h"
#include "daemon/profilers/probing.h"

/* A set of profilers, a bit for each. The empty one stands for the default. */
typedef guint profiler_set;

gboolean profiler_set_add(profiler_set *set, const char *name, GError **error);
gboolean profiler_set_has(profiler_set set, const char *name);

/* NULL unless the profiler works by probes. */
const struct probing *profiler_probing(const char *name);

/* One in @set that needs --function, or NULL. */
const char *profiler_set_find_function_taker(profiler_set set);

/* Their names, joined by "|". */
char *profiler_list(void);

/* Adds what the profilers sample to @events, which holds those that the user has named. */
gboolean profiler_set_choose_events(profiler_set set, gboolean keeps_times, GArray *events, GError **error);
