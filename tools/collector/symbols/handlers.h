/* SPDX-License-Identifier: GPL-2.0 */
/* The symbol service's routes. */
#pragma once

#include "daemon/symbolize/identity.h"
#include "daemon/symbolize/remote_protocol.h"
#include "tools/collector/routes.h"

gboolean listing_serve(Collector *collector, Request *request, GError **error);
gboolean questions_serve(Collector *collector, Request *request, GError **error);

gboolean uploads_serve_check(Collector *collector, Request *request, GError **error);
gboolean uploads_serve_build(Collector *collector, Request *request, GError **error);
gboolean uploads_serve_host(Collector *collector, Request *request, GError **error);

gboolean sources_serve_paths(Collector *collector, Request *request, GError **error);
gboolean sources_serve_put(Collector *collector, Request *request, GError **error);

/* From the end of the path, and the parameter build_id. */
gboolean uploads_read_identity(const Request *request, struct identity *identity, GError **error);
