/* SPDX-License-Identifier: GPL-2.0 */
/* Profiles that sample the same event of the same tasks. Each is scaled to all of the time, so their sum is too much.
 */
#pragma once

#include "daemon/policy/config.h"

/* A notice for each profile that repeats an earlier one. @counters is as from pmu_count_counters(). */
void overlaps_give_notices(const Config *config, guint counters);
