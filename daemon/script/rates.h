/* SPDX-License-Identifier: GPL-2.0 */
/* How often an unattended script's probes may be reached. */
#pragma once

#include "daemon/script/plan.h"

/* Has the module detach each probe whose hits would take more than this share of a CPU. */
void rates_limit(Plan *plan, guint32 budget_ppm);
