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

/* These take the locks themselves. */
Runner fleet_runs_runner(Fleet *fleet);
gboolean fleet_runs_serve_queue(Collector *collector, Request *request, GError **error);
