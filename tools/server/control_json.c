// SPDX-License-Identifier: GPL-2.0
#include "tools/server/control_json.h"

#include "daemon/capture/clock.h"
#include "lib/profile.h"
#include "lib/sum.h"
#include "tools/server/json_text.h"

static const char *const states[] = { "offered", "waiting", "running", "done", "refused", "lost" };

static json_int_t number(guint64 value)
{
	return (json_int_t)MIN(value, G_MAXINT64);
}

static json_t *describe_host(const Kstrobe__V1__Poll *poll, gboolean is_live)
{
	const Kstrobe__V1__Host *host = poll->host;

	return json_pack("{so sb sI so so sb sb so so so sI sI}", "name", json_text(host->name), "live", is_live,
			 "last_seen_ms", (json_int_t)poll->seen_ms, "version", json_text(host->version), "services",
			 json_texts(host->services, host->n_services), "takes_config", host->takes_config, "takes_runs",
			 host->takes_runs, "config_digest", json_text(host->config_digest), "config_error",
			 json_text(host->config_error), "problems", json_texts(host->problems, host->n_problems),
			 "running", number(poll->running), "waiting", number(poll->waiting));
}

void control_json_add_host(GString *page, const Kstrobe__V1__Poll *poll, gboolean is_live)
{
	json_auto_t *host = describe_host(poll, is_live);
	g_autofree char *text = json_dumps(host, JSON_COMPACT);

	if (page->len)
		g_string_append_c(page, ',');
	g_string_append(page, text);
}

GBytes *control_json_hosts(const GString *page, gsize known, gsize live, gsize config_errors)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "{\"known\":%zu,\"live\":%zu,\"config_errors\":%zu,\"hosts\":[", known, live,
			config_errors);
	return g_string_free_to_bytes(g_string_append(g_string_append(text, page->str), "]}"));
}

json_t *control_json_target(const Kstrobe__V1__Profile *profile, const char *service, gsize hosts,
			    gint64 round_began_ms)
{
	return json_pack("{so so sI sb sf sf sI sI sb sf sf sI}", "profile", json_text(profile->name), "service",
			 json_text(service), "target_per_hour", (json_int_t)profile->target_per_hour, "of_fleet",
			 profile->target_is_fleets, "measured_per_hour", profile->measured_per_hour, "current_per_hour",
			 profile->current_per_hour, "hosts", number(hosts), "rounds", number(profile->rounds),
			 "reachable", !profile->unreachable, "probability", profile->probability, "period",
			 (double)profile->period, "round_began_ms", (json_int_t)round_began_ms);
}

static guint64 elapsed_ns(const Kstrobe__V1__FleetRun *run, const Kstrobe__V1__FleetRun__Part *part)
{
	gint64 elapsed_ms = part->began_ms ? g_get_real_time() / G_TIME_SPAN_MILLISECOND - part->began_ms : 0;

	return MIN(MAX(elapsed_ms, 0) * NS_PER_MS, run->errand->duration_ns);
}

json_t *control_json_run(const Kstrobe__V1__FleetRun *run, gboolean has_hosts)
{
	const Kstrobe__V1__Errand *errand = run->errand;
	json_t *counts = json_object(), *hosts = has_hosts ? json_array() : NULL;
	json_int_t in_state[G_N_ELEMENTS(states)] = {};
	guint64 samples = 0, left_ns = 0;
	gboolean has_ended = TRUE;

	for (gsize i = 0; i < run->n_parts; i++) {
		const Kstrobe__V1__Progress *progress = run->parts[i]->progress;
		gsize state = MIN((gsize)progress->state, G_N_ELEMENTS(states) - 1);

		in_state[state]++;
		sum_add(&samples, progress->samples);
		if (state < PROGRESS_STATE(DONE)) {
			has_ended = FALSE;
			left_ns = MAX(left_ns, errand->duration_ns - elapsed_ns(run, run->parts[i]));
		}
		if (hosts)
			json_array_append_new(hosts, json_pack("{so ss so sI}", "name", json_text(run->parts[i]->host),
							       "state", states[state], "why", json_text(progress->why),
							       "samples", number(progress->samples)));
	}
	for (gsize i = 0; i < G_N_ELEMENTS(states); i++)
		json_object_set_new(counts, states[i], json_integer(in_state[i]));

	return json_pack("{so so so sI sI sI sI sb sb sI sI so so*}", "id", json_text(errand->id), "service",
			 json_text(errand->service), "flags", json_texts(errand->flags, errand->n_flags), "duration_ns",
			 number(errand->duration_ns), "priority", number(errand->priority), "created_ms",
			 (json_int_t)run->created_ms, "wanted_hosts", number(run->wanted_hosts), "cancelled",
			 errand->must_stop, "ended", has_ended, "left_ns", number(left_ns), "samples", number(samples),
			 "states", counts, "hosts", hosts);
}

json_t *control_json_queue(json_t *entries, gsize length)
{
	return json_pack("{sI so}", "length", number(length), "queue", entries);
}

json_t *control_json_queued(const char *host, const Kstrobe__V1__Run *run, Kstrobe__V1__Progress__State state)
{
	return json_pack("{so so so sI ss so sI sI}", "host", json_text(host), "run", json_text(run->name),
			 "started_by", json_text(run->started_by), "priority", number(run->priority), "state",
			 states[state], "why", json_text(run->why), "elapsed_ns", number(run->duration_ns),
			 "duration_ns", number(run->planned_ns));
}

json_t *control_json_queued_part(const Kstrobe__V1__FleetRun *run, const Kstrobe__V1__FleetRun__Part *part)
{
	const Kstrobe__V1__Run queued = { .name = run->errand->id,
					  .started_by = STARTED_BY_REQUEST,
					  .priority = run->errand->priority,
					  .why = part->progress->why,
					  .duration_ns = elapsed_ns(run, part),
					  .planned_ns = run->errand->duration_ns };

	return control_json_queued(part->host, &queued, part->progress->state);
}
