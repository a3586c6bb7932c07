// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/routes.h"

#include "tools/collector/ingest/serve.h"
#include "tools/collector/query/serve.h"
#include "tools/collector/status.h"
#include "tools/collector/upkeep.h"

static const struct route routes[] = {
	{ "POST", "/v1/batches", RIGHT_SEND, ingest_serve_batches, NULL, INGEST_MAX_BODY_BYTES, FALSE },
	{ "POST", "/v1/pprof", RIGHT_SEND, ingest_serve_pprof, "label time", INGEST_MAX_BODY_BYTES, TRUE },
	{ "GET", "/v1/query", RIGHT_READ, query_serve_report, QUERY_PARAMETERS, 0, FALSE },
	{ "POST", "/v1/sum", RIGHT_READ, query_serve_sum, NULL, QUERY_MAX_WISH_BYTES, FALSE },
	{ "POST", "/v1/upkeep", RIGHT_CONTROL, upkeep_serve, NULL, 0, FALSE },
	{ "GET", "/v1/status", RIGHT_READ, status_serve, NULL, 0, FALSE },
};

static gboolean leads_to(const char *path, const struct route *route)
{
	return g_str_has_suffix(route->path, "/") ? g_str_has_prefix(path, route->path)
						  : g_str_equal(path, route->path);
}

const struct route *routes_find(const char *method, const char *path, GError **error)
{
	const struct route *near = NULL;

	for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
		if (!leads_to(path, route))
			continue;
		if (g_str_equal(method, route->method))
			return route;
		near = route;
	}
	if (near)
		http_fail(error, 405, "%s takes %s", near->path, near->method);
	else
		http_fail(error, 404,
			  "this kstrobe-collector " KSTROBE_VERSION " has no such route; docs/api.md lists them");
	return NULL;
}
