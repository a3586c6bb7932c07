// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/routes.h"

#include "daemon/policy/fleet/handout.h"
#include "lib/read/text_file.h"
#include "tools/collector/alerts/alerts.h"
#include "tools/collector/fleet/config.h"
#include "tools/collector/fleet/hosts.h"
#include "tools/collector/fleet/runs.h"
#include "tools/collector/fleet/targets.h"
#include "tools/collector/ingest/serve.h"
#include "tools/collector/query/serve.h"
#include "tools/collector/status.h"
#include "tools/collector/symbols/handlers.h"
#include "tools/collector/upkeep.h"

#define HANDLER(handler) HANDLER_OF(Collector, handler)

static const struct route routes[] = {
	{ "POST", "/v1/batches", RIGHT_SEND, FALSE, HANDLER(ingest_serve_batches), NULL, INGEST_MAX_BODY_BYTES },
	{ "POST", "/v1/pprof", RIGHT_SEND, TRUE, HANDLER(ingest_serve_pprof), "label time", INGEST_MAX_BODY_BYTES },
	{ "GET", "/v1/alerts", RIGHT_READ, FALSE, HANDLER(alerts_serve), NULL, 0 },
	{ "POST", "/v1/sum", RIGHT_READ, FALSE, HANDLER(query_serve_sum), NULL, QUERY_MAX_WISH_BYTES },
	{ "POST", "/v1/upkeep", RIGHT_CONTROL, FALSE, HANDLER(upkeep_serve), NULL, 0 },
	{ "GET", "/v1/status", RIGHT_READ, FALSE, HANDLER(status_serve), NULL, 0 },
	{ "GET", ROUTE_SYMBOLS, RIGHT_READ, FALSE, HANDLER(listing_serve), NULL, 0 },
	{ "GET", ROUTE_SYMBOL_FILES, RIGHT_CONTROL, FALSE, HANDLER(uploads_serve_check), "build_id", 0 },
	{ "POST", ROUTE_SYMBOL_FILES, RIGHT_CONTROL, TRUE, HANDLER(uploads_serve_build), "name again",
	  UPLOAD_MAX_BYTES },
	{ "POST", ROUTE_SYMBOL_CLAIMS, RIGHT_SEND, TRUE, HANDLER(uploads_serve_host), "name", UPLOAD_MAX_HOST_BYTES },
	{ "GET", ROUTE_SYMBOL_SOURCES, RIGHT_CONTROL, FALSE, HANDLER(sources_serve_paths), "build_id", 0 },
	{ "PUT", ROUTE_SYMBOL_SOURCES, RIGHT_CONTROL, FALSE, HANDLER(sources_serve_put), "build_id",
	  UPLOAD_MAX_SOURCES_BYTES },
	{ "POST", ROUTE_SYMBOL_NAMES, RIGHT_SEND, FALSE, HANDLER(questions_serve), NULL, NAMES_MAX_REQUEST_BYTES },
	{ "POST", POLL_PATH, RIGHT_SEND, FALSE, HANDLER(fleet_serve_poll), NULL, POLL_MAX_BYTES },
	{ "GET", "/v1/fleet/hosts", RIGHT_READ, FALSE, HANDLER(hosts_serve), "service after limit", 0 },
	{ "GET", "/v1/fleet/targets", RIGHT_READ, FALSE, HANDLER(targets_serve), NULL, 0 },
	{ "GET", "/v1/fleet/config", RIGHT_READ, FALSE, HANDLER(fleet_config_serve), NULL, 0 },
	{ "PUT", "/v1/fleet/config", RIGHT_CONTROL, FALSE, HANDLER(fleet_config_serve_put), NULL, TEXT_FILE_MAX_BYTES },
	{ "GET", "/v1/fleet/queue", RIGHT_READ, FALSE, HANDLER(fleet_runs_serve_queue), NULL, 0 },
	{},
};

struct route_group routes_of(Collector *collector)
{
	return (struct route_group){ routes, collector };
}
