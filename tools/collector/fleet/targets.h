/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs the rate controller over all hosts, for the handed-out profiles that have a target.
 *
 * Two collectors may end the same round. Both plans are good, the later one stays, and tallies count only for the plan
 * that they name.
 */
#pragma once

#include "tools/collector/fleet/fleet.h"

GHashTable *targets_create(void);
gboolean targets_step(Fleet *fleet, GError **error);

/* With the lock held, for as long as @orders is used. */
void targets_add_orders(const Fleet *fleet, Kstrobe__V1__Orders *orders, MessagePool *pool);

gboolean targets_serve(Collector *collector, Request *request, GError **error);
