/* SPDX-License-Identifier: GPL-2.0 */
/* Rolls up the hours that have ended, and deletes what is past the retention. */
#pragma once

#include "tools/collector/routes.h"

/* Both times are the starts of hours. */
struct store_horizon upkeep_horizon(const Settings *settings);

void upkeep_start(Collector *collector);

/* Does it now. */
gboolean upkeep_serve(Collector *collector, Request *request, GError **error);
