/* SPDX-License-Identifier: GPL-2.0 */
/* The fleet's runs as JSON. */
#pragma once

#include "tools/collector/routes.h"

gboolean run_routes_start(Collector *collector, Request *request, GError **error);
gboolean run_routes_list(Collector *collector, Request *request, GError **error);
gboolean run_routes_show(Collector *collector, Request *request, GError **error);
gboolean run_routes_cancel(Collector *collector, Request *request, GError **error);
