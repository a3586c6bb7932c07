// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/calls.h"

#include "daemon/profilers/remainders.h"
#include "daemon/profilers/targets.h"
#include "lib/profile.h"

/* Each hit costs time, recorded or not. A user probe slows only the programs that run it, and is never detached. */
#define MAX_KERNEL_RATE_HZ 2000000

static gboolean add_probes(const struct probe_plan *plan, gboolean times, GError **error)
{
	g_autoptr(GPtrArray) sites = NULL;

	site_finder_seek_exits(plan->finder, times);
	sites = targets_find_named(plan, error);
	site_finder_seek_exits(plan->finder, FALSE);
	if (!sites)
		return FALSE;
	for (guint i = 0; i < sites->len; i++) {
		Site *site = sites->pdata[i];
		Probe *probe = probe_create(site, times, error);

		if (!probe)
			return FALSE;
		g_ptr_array_add(plan->probes, probe);
		probe->is_optional = TRUE;
		probe->request.source = plan->source;
		probe->request.max_rate_hz = site->file ? 0 : MAX_KERNEL_RATE_HZ;
		probe->request.flags |= KSTROBE_PROBE_USER_STACK | KSTROBE_PROBE_MAY_SAMPLE |
					(site->file ? 0 : KSTROBE_PROBE_KERNEL_STACK) |
					(times ? KSTROBE_PROBE_PAIR : 0);
		if (times)
			probe_add_fetch(probe, (struct kstrobe_fetch){ .base = KSTROBE_BASE_DURATION, .bytes = 8 });
	}
	return TRUE;
}

static void read_call(void *data G_GNUC_UNUSED, const Probe *probe, const Observation *observation, guint64 hits,
		      struct observer next)
{
	const struct reading reading = { .source = probe->request.source,
					 .weight = hits,
					 .samples = 1,
					 .labels = { { LABEL_CALL, probe->site->name, 0 } } };

	observation_pass_reading(observation, &reading, next);
}

/* The function has left the stack by now, so it is put back by name. */
static void read_return(void *data G_GNUC_UNUSED, const Probe *probe, const Observation *observation, guint64 hits,
			struct observer next)
{
	struct reading reading = { .source = probe->request.source,
				   .samples = hits,
				   .leaf = probe->site->name,
				   .labels = { { LABEL_CALL, probe->site->name, 0 },
					       { LABEL_CALL_LATENCY, NULL, 0 } } };
	struct probe_value values[KSTROBE_MAX_FETCHES];

	if (probe_read_values(probe, observation->sample, values))
		reading.labels[1].number = (gint64)latency_round(values[0].number);
	else
		reading.labels[1].key = NULL;
	reading.weight = values[0].number * hits;
	observation_pass_reading(observation, &reading, next);
}

static void *plan_calls(const struct probe_plan *plan, GError **error)
{
	return add_probes(plan, FALSE, error) ? remainders_create(read_call, NULL) : NULL;
}

static void *plan_latency(const struct probe_plan *plan, GError **error)
{
	return add_probes(plan, TRUE, error) ? remainders_create(read_return, NULL) : NULL;
}

static void destroy(void *remainders)
{
	remainders_destroy(remainders);
}

static void observe(void *remainders, const Probe *probe, const Observation *observation, struct observer next)
{
	remainders_observe(remainders, probe, observation, next);
}

static void close_window(void *remainders, guint64 now_ns G_GNUC_UNUSED, struct observer next)
{
	remainders_settle(remainders, next);
}

const struct probing calls_probing = {
	.series = { { PROFILER_CALLS, "calls" } },
	.takes_functions = TRUE,
	.plan = plan_calls,
	.destroy = destroy,
	.observe = observe,
	.close_window = close_window,
};

const struct probing latency_probing = {
	.series = { { PROFILER_LATENCY, UNIT_NANOSECONDS } },
	.takes_functions = TRUE,
	.plan = plan_latency,
	.destroy = destroy,
	.observe = observe,
	.close_window = close_window,
};
