/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs on request, on several hosts. The collector that is asked picks the hosts, so no two can race for a place. Each
 * collector then follows the run by the hosts' polls, and any that sees it end writes down how.
 */
#pragma once

#include "tools/collector/fleet/fleet.h"

GHashTable *fleet_runs_create(void);
gboolean fleet_runs_step(Fleet *fleet, GError **error);

/* With the lock held, for as long as @orders is used. */
void fleet_runs_add_orders(Fleet *fleet, const Kstrobe__V1__Host *host, Kstrobe__V1__Orders *orders, MessagePool *pool);

/* The rest take the locks themselves. This gives @errand its id, from @pool. */
gboolean fleet_runs_start(Fleet *fleet, Kstrobe__V1__Errand *errand, guint hosts, MessagePool *pool, GError **error);
gboolean fleet_runs_cancel(Fleet *fleet, const char *id, GError **error);

/* Both give copies in @pool. The second lists those that were started since then, the oldest first. */
Kstrobe__V1__FleetRun *fleet_runs_find(Fleet *fleet, const char *id, MessagePool *pool, GError **error);
GPtrArray *fleet_runs_list(Fleet *fleet, gint64 since_ms, MessagePool *pool, GError **error);

gboolean fleet_run_has_ended(const Kstrobe__V1__FleetRun *run);
