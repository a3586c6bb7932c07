/* SPDX-License-Identifier: GPL-2.0 */
/* The symbol service's routes. */
#pragma once

#include "daemon/symbolize/remote_protocol.h"
#include "tools/collector/routes.h"

gboolean listing_serve(Collector *collector, Request *request, GError **error);
gboolean questions_serve(Collector *collector, Request *request, GError **error);

gboolean uploads_serve_check(Collector *collector, Request *request, GError **error);
gboolean uploads_serve_build(Collector *collector, Request *request, GError **error);
gboolean uploads_serve_host(Collector *collector, Request *request, GError **error);
