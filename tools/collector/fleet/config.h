/* SPDX-License-Identifier: GPL-2.0 */
/* The config that is handed out: that of a file, or else the one that was put into the store. */
#pragma once

#include "tools/collector/fleet/fleet.h"

/* Reads the file, if there is one. */
gboolean fleet_config_load(Fleet *fleet, GError **error);

/* The same while the collector runs. It logs what came of it. */
void fleet_config_reload(Fleet *fleet);

gboolean fleet_config_step(Fleet *fleet, GError **error);

/* With the lock held, for as long as @orders is used. */
void fleet_config_add_orders(const Fleet *fleet, const Kstrobe__V1__Host *host, Kstrobe__V1__Orders *orders);

gboolean fleet_config_serve(Collector *collector, Request *request, GError **error);
gboolean fleet_config_serve_put(Collector *collector, Request *request, GError **error);
