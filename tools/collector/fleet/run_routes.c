// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/fleet/run_routes.h"

#include "daemon/policy/fleet/handout.h"
#include "lib/error.h"
#include "lib/quantity.h"
#include "tools/collector/fleet/runs.h"

static const char *const states[] = { "offered", "waiting", "running", "done", "refused", "lost" };

static json_t *describe(const Kstrobe__V1__FleetRun *run, gboolean has_hosts)
{
	const Kstrobe__V1__Errand *errand = run->errand;
	json_t *counts = json_object(), *hosts = has_hosts ? json_array() : NULL;
	json_int_t in_state[G_N_ELEMENTS(states)] = {};

	for (gsize i = 0; i < run->n_parts; i++) {
		const Kstrobe__V1__Progress *progress = run->parts[i]->progress;
		gsize state = MIN((gsize)progress->state, G_N_ELEMENTS(states) - 1);

		in_state[state]++;
		if (hosts)
			json_array_append_new(hosts,
					      json_pack("{so ss so sI}", "name", fleet_json_text(run->parts[i]->host),
							"state", states[state], "why", fleet_json_text(progress->why),
							"samples", (json_int_t)MIN(progress->samples, G_MAXINT64)));
	}
	for (gsize i = 0; i < G_N_ELEMENTS(states); i++)
		json_object_set_new(counts, states[i], json_integer(in_state[i]));

	return json_pack("{so so so sI sI sI sI sb sb so so*}", "id", fleet_json_text(errand->id), "service",
			 fleet_json_text(errand->service), "flags", fleet_json_texts(errand->flags, errand->n_flags),
			 "duration_ns", (json_int_t)errand->duration_ns, "priority", (json_int_t)errand->priority,
			 "created_ms", (json_int_t)run->created_ms, "wanted_hosts", (json_int_t)run->wanted_hosts,
			 "cancelled", errand->must_stop, "ended", fleet_run_has_ended(run), "states", counts, "hosts",
			 hosts);
}

static gboolean show(Fleet *fleet, const char *id, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__FleetRun *run = fleet_runs_find(fleet, id, pool, error);

	return run && request_reply_json(request, describe(run, TRUE));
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

static gboolean read_wish(const GByteArray *body, Kstrobe__V1__Errand *errand, json_int_t *hosts, MessagePool *pool,
			  GError **error)
{
	const char *service = "", *duration = "10s";
	json_int_t priority = REQUEST_PRIORITY;
	json_error_t problem;
	json_auto_t *wish = json_loadb(body->len ? (const char *)body->data : "", body->len, 0, &problem);
	json_t *flags = NULL;

	if (!wish || json_unpack_ex(wish, &problem, 0, "{sI s?s s?s s?o s?I !}", "hosts", hosts, "service", &service,
				    "duration", &duration, "flags", &flags, "priority", &priority))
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

gboolean run_routes_start(Collector *collector, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	Kstrobe__V1__Errand errand = KSTROBE__V1__ERRAND__INIT;
	json_int_t hosts = 0;

	return read_wish(request->body, &errand, &hosts, pool, error) &&
	       fleet_runs_start(collector->fleet, &errand, (guint)hosts, pool, error) &&
	       show(collector->fleet, errand.id, request, error);
}

gboolean run_routes_list(Collector *collector, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GPtrArray) runs = NULL;
	guint64 since_ns;
	json_t *shown;

	if (!quantity_parse_duration("since", request_parameter(request, "since") ?: "24h", &since_ns, error))
		return FALSE;
	runs = fleet_runs_list(collector->fleet, store_now_ms() - (gint64)(since_ns / NS_PER_MS), pool, error);
	if (!runs)
		return FALSE;

	shown = json_array();
	for (guint i = runs->len; i > 0; i--)
		json_array_append_new(shown, describe(runs->pdata[i - 1], FALSE));
	return request_reply_json(request, json_pack("{so}", "runs", shown));
}

gboolean run_routes_show(Collector *collector, Request *request, GError **error)
{
	return show(collector->fleet, request->rest, request, error);
}

gboolean run_routes_cancel(Collector *collector, Request *request, GError **error)
{
	return fleet_runs_cancel(collector->fleet, request->rest, error) && run_routes_show(collector, request, error);
}
