// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/routes.h"

#include "daemon/policy/fleet/handout.h"
#include "lib/read/text_file.h"
#include "tools/collector/alerts/alerts.h"
#include "tools/collector/fleet/config.h"
#include "tools/collector/fleet/hosts.h"
#include "tools/collector/fleet/run_routes.h"
#include "tools/collector/fleet/targets.h"
#include "tools/collector/ingest/serve.h"
#include "tools/collector/query/compare.h"
#include "tools/collector/query/serve.h"
#include "tools/collector/status.h"
#include "tools/collector/symbols/handlers.h"
#include "tools/collector/upkeep.h"

static const struct route routes[] = {
	{ "POST", "/v1/batches", RIGHT_SEND, FALSE, ingest_serve_batches, NULL, INGEST_MAX_BODY_BYTES },
	{ "POST", "/v1/pprof", RIGHT_SEND, TRUE, ingest_serve_pprof, "label time", INGEST_MAX_BODY_BYTES },
	{ "GET", "/v1/query", RIGHT_READ, FALSE, query_serve_report, QUERY_PARAMETERS, 0 },
	{ "GET", COMPARE_PATH, RIGHT_READ, FALSE, compare_serve, COMPARE_PARAMETERS, 0 },
	{ "GET", "/v1/alerts", RIGHT_READ, FALSE, alerts_serve, NULL, 0 },
	{ "POST", "/v1/sum", RIGHT_READ, FALSE, query_serve_sum, NULL, QUERY_MAX_WISH_BYTES },
	{ "POST", "/v1/upkeep", RIGHT_CONTROL, FALSE, upkeep_serve, NULL, 0 },
	{ "GET", "/v1/status", RIGHT_READ, FALSE, status_serve, NULL, 0 },
	{ "GET", ROUTE_SYMBOLS, RIGHT_READ, FALSE, listing_serve, NULL, 0 },
	{ "GET", ROUTE_SYMBOL_FILES, RIGHT_CONTROL, FALSE, uploads_serve_check, "build_id", 0 },
	{ "POST", ROUTE_SYMBOL_FILES, RIGHT_CONTROL, TRUE, uploads_serve_build, "name again", UPLOAD_MAX_BYTES },
	{ "POST", ROUTE_SYMBOL_CLAIMS, RIGHT_SEND, TRUE, uploads_serve_host, "name", UPLOAD_MAX_HOST_BYTES },
	{ "POST", ROUTE_SYMBOL_NAMES, RIGHT_SEND, FALSE, questions_serve, NULL, NAMES_MAX_REQUEST_BYTES },
	{ "POST", POLL_PATH, RIGHT_SEND, FALSE, fleet_serve_poll, NULL, POLL_MAX_BYTES },
	{ "GET", "/v1/fleet/hosts", RIGHT_READ, FALSE, hosts_serve, "service after limit", 0 },
	{ "GET", "/v1/fleet/targets", RIGHT_READ, FALSE, targets_serve, NULL, 0 },
	{ "GET", "/v1/fleet/config", RIGHT_READ, FALSE, fleet_config_serve, NULL, 0 },
	{ "PUT", "/v1/fleet/config", RIGHT_CONTROL, FALSE, fleet_config_serve_put, NULL, TEXT_FILE_MAX_BYTES },
	{ "GET", "/v1/fleet/runs", RIGHT_READ, FALSE, run_routes_list, "since", 0 },
	{ "POST", "/v1/fleet/runs", RIGHT_CONTROL, FALSE, run_routes_start, NULL, 16 << 10 },
	{ "GET", "/v1/fleet/runs/", RIGHT_READ, FALSE, run_routes_show, NULL, 0 },
	{ "DELETE", "/v1/fleet/runs/", RIGHT_CONTROL, FALSE, run_routes_cancel, NULL, 0 },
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
