/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <glib.h>

#define PMU_COUNTERS_UNKNOWN G_MAXUINT

/* How many counters the PMU can run at once: 0 where there is none, and unknown where perf_event_open is denied. */
guint pmu_count_counters(void);
