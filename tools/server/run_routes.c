// SPDX-License-Identifier: GPL-2.0
#include "tools/server/run_routes.h"

#include "daemon/policy/config.h"
#include "daemon/policy/fleet/handout.h"
#include "lib/error.h"
#include "lib/quantity.h"
#include "tools/server/control_json.h"

#define HANDLER(handler) HANDLER_OF(const Runner, handler)

static gboolean show(const Runner *runner, const char *id, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__FleetRun *run = runner->find(runner->owner, id, pool, error);

	return run && request_reply_json(request, control_json_run(run, TRUE));
}

static gboolean read_flags(const json_t *flags, Kstrobe__V1__Errand *errand, MessagePool *pool, GError **error)
{
	gboolean are_texts = !flags || json_is_array(flags);

	errand->n_flags = json_array_size(flags);
	errand->flags = message_pool_array(pool, errand->n_flags + 1, sizeof(char *));
	for (gsize i = 0; i < errand->n_flags; i++) {
		are_texts &= json_is_string(json_array_get(flags, i));
		errand->flags[i] = message_pool_text(pool, json_string_value(json_array_get(flags, i)));
	}
	return are_texts || error_usage(error, "flags takes a list of strings, such as [\"-F\", \"499\"]");
}

static gboolean read_errand(const GByteArray *body, Kstrobe__V1__Errand *errand, json_int_t *hosts, MessagePool *pool,
			    GError **error)
{
	const char *service = "", *duration = "10s";
	json_int_t priority = REQUEST_PRIORITY;
	json_error_t problem;
	json_auto_t *object = json_loadb(body->len ? (const char *)body->data : "", body->len, 0, &problem);
	json_t *flags = NULL;

	if (!object || json_unpack_ex(object, &problem, 0, "{sI s?s s?s s?o s?I !}", "hosts", hosts, "service",
				      &service, "duration", &duration, "flags", &flags, "priority", &priority))
		return error_usage(error,
				   "the body must be a JSON object with hosts, and any of service, duration, flags and "
				   "priority: %s",
				   problem.text);
	if (*hosts < 1 || *hosts > FLEET_MAX_RUN_HOSTS)
		return error_usage(error, "a run takes from 1 to %d hosts", FLEET_MAX_RUN_HOSTS);

	errand->service = message_pool_text(pool, service);
	errand->priority = (guint32)priority;
	return quantity_parse_duration("duration", duration, &errand->duration_ns, error) &&
	       read_flags(flags, errand, pool, error) &&
	       handout_check_run(errand->flags, service, errand->duration_ns, priority, error);
}

static gboolean serve_start(const Runner *runner, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	Kstrobe__V1__Errand errand = KSTROBE__V1__ERRAND__INIT;
	json_int_t hosts = 0;

	return read_errand(request->body, &errand, &hosts, pool, error) &&
	       runner->start(runner->owner, &errand, (guint)hosts, pool, error) &&
	       show(runner, errand.id, request, error);
}

static gboolean serve_list(const Runner *runner, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	gint64 now_ms = g_get_real_time() / G_TIME_SPAN_MILLISECOND;
	g_autoptr(GPtrArray) runs = NULL;
	guint64 since_ns;
	json_t *shown;

	if (!quantity_parse_duration("since", request_parameter(request, "since") ?: "24h", &since_ns, error))
		return FALSE;
	runs = runner->list(runner->owner, now_ms - (gint64)(since_ns / NS_PER_MS), pool, error);
	if (!runs)
		return FALSE;

	shown = json_array();
	for (guint i = runs->len; i > 0; i--)
		json_array_append_new(shown, control_json_run(runs->pdata[i - 1], FALSE));
	return request_reply_json(request, json_pack("{so}", "runs", shown));
}

static gboolean serve_one(const Runner *runner, Request *request, GError **error)
{
	return show(runner, request->rest, request, error);
}

static gboolean serve_cancel(const Runner *runner, Request *request, GError **error)
{
	return runner->cancel(runner->owner, request->rest, error) && serve_one(runner, request, error);
}

struct route_group run_routes(const Runner *runner)
{
	static const struct route routes[] = {
		{ "GET", "/v1/fleet/runs", RIGHT_READ, FALSE, HANDLER(serve_list), "since", 0 },
		{ "POST", "/v1/fleet/runs", RIGHT_CONTROL, FALSE, HANDLER(serve_start), NULL, 16 << 10 },
		{ "GET", "/v1/fleet/runs/", RIGHT_READ, FALSE, HANDLER(serve_one), NULL, 0 },
		{ "DELETE", "/v1/fleet/runs/", RIGHT_CONTROL, FALSE, HANDLER(serve_cancel), NULL, 0 },
		{},
	};

	return (struct route_group){ routes, (void *)runner };
}
