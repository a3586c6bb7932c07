// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/profiler.h"

#include <linux/perf_event.h>

#include "daemon/profilers/calls.h"
#include "daemon/profilers/gpu.h"
#include "daemon/profilers/heap/heap.h"
#include "lib/error.h"
#include "lib/profile.h"

static const struct profiler {
	const char *name;
	const char *event; /* unless the user names its events */
	/* Or else these, which are all of time and make one series. */
	struct {
		guint32 type, flags;
	} sources[2];
	/* Or else its probes. */
	const struct probing *probing;
} profilers[] = {
	{ PROFILER_CPU, .event = "cycles" },
	{ PROFILER_WALL, .sources = { { KSTROBE_SOURCE_TIMER, 0 }, { KSTROBE_SOURCE_WAIT, 0 } } },
	{ PROFILER_OFFCPU, .sources = { { KSTROBE_SOURCE_WAIT, 0 } } },
	{ PROFILER_WAKEUP, .sources = { { KSTROBE_SOURCE_WAKEUP, 0 } } },
	{ PROFILER_LOCK,
	  .sources = { { KSTROBE_SOURCE_WAIT, KSTROBE_SOURCE_ONLY_FUTEXES }, { KSTROBE_SOURCE_CONTENTION, 0 } } },
	{ PROFILER_FAULTS, .event = "page-faults" },
	{ .name = PROFILER_REQUESTS },
	{ PROFILER_CALLS, .probing = &calls_probing },
	{ PROFILER_LATENCY, .probing = &latency_probing },
	{ PROFILER_GPU, .probing = &gpu_probing },
	{ PROFILER_HEAP, .probing = &heap_probing },
	{ PROFILER_LBR, .event = "branches" },
};

static profiler_set find(const char *name)
{
	for (gsize i = 0; i < G_N_ELEMENTS(profilers); i++)
		if (!g_ascii_strcasecmp(profilers[i].name, name))
			return 1U << i;
	return 0;
}

char *profiler_list(void)
{
	GString *list = g_string_new(NULL);

	for (gsize i = 0; i < G_N_ELEMENTS(profilers); i++)
		g_string_append_printf(list, "%s%s", i ? "|" : "", profilers[i].name);
	return g_string_free(list, FALSE);
}

gboolean profiler_set_add(profiler_set *set, const char *name, GError **error)
{
	g_autofree char *list = profiler_list();

	*set |= find(name);
	return find(name) || error_usage(error, "--profiler takes %s, not '%s'", list, name);
}

gboolean profiler_set_has(profiler_set set, const char *name)
{
	return (set & find(name)) != 0;
}

const struct probing *profiler_probing(const char *name)
{
	return find(name) ? profilers[g_bit_nth_lsf(find(name), -1)].probing : NULL;
}

const char *profiler_set_find_function_taker(profiler_set set)
{
	for (gsize i = 0; i < G_N_ELEMENTS(profilers); i++)
		if (set >> i & 1 && profilers[i].probing && profilers[i].probing->takes_functions)
			return profilers[i].name;
	return NULL;
}

static gboolean is_page_fault(const struct kstrobe_source *source)
{
	return source->type == KSTROBE_SOURCE_COUNTER && source->event_type == PERF_TYPE_SOFTWARE &&
	       (source->event_config == PERF_COUNT_SW_PAGE_FAULTS ||
		source->event_config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		source->event_config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* Returns the profilers that have got an event in this way. */
static profiler_set assign_named_events(profiler_set set, GArray *events)
{
	profiler_set served = 0;

	for (guint i = 0; i < events->len; i++) {
		struct event *event = &g_array_index(events, struct event, i);

		if (profiler_set_has(set, PROFILER_FAULTS) && is_page_fault(&event->source))
			event->profiler = PROFILER_FAULTS;
		served |= find(event->profiler);
	}
	return served;
}

static void add_events(const struct profiler *profiler, gboolean keeps_times, GArray *events)
{
	struct event event = { .unit = UNIT_NANOSECONDS, .source.size = sizeof(event.source) };
	const struct probing *probing = profiler->probing;

	if (profiler->event) {
		/* A timeline is drawn from weights that are times. */
		event_parse(keeps_times && g_str_equal(profiler->name, PROFILER_CPU) ? "timer" : profiler->event,
			    &event, NULL);
		event.profiler = profiler->name;
		event.need = event_needs_pmu(&event) ? EVENT_OR_TIMER : EVENT_REQUIRED;
		if (g_str_equal(profiler->name, PROFILER_LBR))
			event_add_branches(&event, NULL);
		g_array_append_val(events, event);
	}

	for (gsize i = 0; i < G_N_ELEMENTS(profiler->sources) && profiler->sources[i].type; i++) {
		g_strlcpy(event.name, profiler->name, sizeof(event.name));
		event.profiler = profiler->name;
		event.source.type = profiler->sources[i].type;
		event.source.flags = profiler->sources[i].flags;
		g_array_append_val(events, event);
	}

	for (gsize i = 0; probing && i < G_N_ELEMENTS(probing->series) && probing->series[i].event; i++) {
		event = event_of_probes(profiler->name, probing->series[i].event, probing->series[i].unit);
		g_array_append_val(events, event);
	}
}

gboolean profiler_set_choose_events(profiler_set set, gboolean keeps_times, GArray *events, GError **error)
{
	profiler_set served;

	if (set == find(PROFILER_LBR) && events->len &&
	    !event_add_branches(&g_array_index(events, struct event, 0), error))
		return FALSE;
	served = assign_named_events(set, events);

	if (!set)
		set = find(PROFILER_CPU);
	/* Requests alone would have no samples to tag. */
	if ((set | served) == find(PROFILER_REQUESTS))
		set |= find(PROFILER_WALL);

	for (gsize i = 0; i < G_N_ELEMENTS(profilers); i++)
		if ((set & ~served) >> i & 1)
			add_events(&profilers[i], keeps_times, events);
	return TRUE;
}
