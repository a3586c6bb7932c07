/* SPDX-License-Identifier: GPL-2.0 */
/* The HTTP API. docs/api.md describes each route. */
#pragma once

#include "tools/collector/collector.h"
#include "tools/collector/request.h"

/* A usage error answers 400, an HTTP_ERROR its own status, and any other 503, which a client may try again. */
typedef gboolean (*route_handler)(Collector *collector, Request *request, GError **error);

struct route {
	const char *method;
	const char *path; /* one that ends with a slash takes all below it */
	enum right right;
	gboolean takes_file; /* its body goes to the disk */
	route_handler handle;
	const char *parameters; /* that it takes, with spaces between; or NULL */
	guint64 max_body_bytes;
};

/* Sets an HTTP_ERROR if there is none. */
const struct route *routes_find(const char *method, const char *path, GError **error);
