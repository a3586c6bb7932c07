// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/event.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "lib/error.h"
#include "lib/profile.h"

#define HARDWARE(id) KSTROBE_SOURCE_COUNTER, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) KSTROBE_SOURCE_COUNTER, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define UNIT_EVENTS  "events"

static const struct named_event {
	const char *names[3]; /* the first is the one that we write */
	const char *unit;
	guint32 source_type;
	guint32 event_type;
	guint64 config;
} named_events[] = {
	{ { "timer", "cpu-clock", "task-clock" }, UNIT_NANOSECONDS, KSTROBE_SOURCE_TIMER, 0, 0 },
	{ { "sched:sched_switch", "sched_switch" }, "switches", KSTROBE_SOURCE_SWITCH, 0, 0 },
	{ { "cycles", "cpu-cycles" }, "cycles", HARDWARE(CPU_CYCLES) },
	{ { "instructions" }, "instructions", HARDWARE(INSTRUCTIONS) },
	{ { "cache-references" }, UNIT_EVENTS, HARDWARE(CACHE_REFERENCES) },
	{ { "cache-misses", "LLC-misses" }, UNIT_EVENTS, HARDWARE(CACHE_MISSES) },
	{ { "branches", "branch-instructions" }, UNIT_EVENTS, HARDWARE(BRANCH_INSTRUCTIONS) },
	{ { "branch-misses" }, UNIT_EVENTS, HARDWARE(BRANCH_MISSES) },
	{ { "bus-cycles" }, "cycles", HARDWARE(BUS_CYCLES) },
	{ { "stalled-cycles-frontend", "idle-cycles-frontend" }, "cycles", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ { "stalled-cycles-backend", "idle-cycles-backend" }, "cycles", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ { "ref-cycles" }, "cycles", HARDWARE(REF_CPU_CYCLES) },
	{ { "page-faults", "faults" }, UNIT_EVENTS, SOFTWARE(PAGE_FAULTS) },
	{ { "minor-faults" }, UNIT_EVENTS, SOFTWARE(PAGE_FAULTS_MIN) },
	{ { "major-faults" }, UNIT_EVENTS, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ { "context-switches", "cs" }, "switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ { "cpu-migrations", "migrations" }, UNIT_EVENTS, SOFTWARE(CPU_MIGRATIONS) },
	{ { "alignment-faults" }, UNIT_EVENTS, SOFTWARE(ALIGNMENT_FAULTS) },
	{ { "emulation-faults" }, UNIT_EVENTS, SOFTWARE(EMULATION_FAULTS) },
	{ { "cgroup-switches" }, "switches", SOFTWARE(CGROUP_SWITCHES) },
};

/* In the order of perf_hw_cache_id, and of perf_hw_cache_op_id by perf_hw_cache_op_result_id. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node" };
static const char *const cache_accesses[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

static gboolean set_event(struct event *event, const struct named_event *named)
{
	*event = (struct event){
		.unit = named->unit,
		.profiler = PROFILER_CPU,
		.source = { .size = sizeof(event->source),
			    .type = named->source_type,
			    .event_type = named->event_type,
			    .event_config = named->config },
	};
	g_strlcpy(event->name, named->names[0], sizeof(event->name));
	return TRUE;
}

static gboolean set_pmu_event(struct event *event, const char *name, guint32 type, guint64 config)
{
	return set_event(event, &(struct named_event){ { name }, UNIT_EVENTS, KSTROBE_SOURCE_COUNTER, type, config });
}

static gboolean parse_named(const char *text, struct event *event)
{
	for (gsize i = 0; i < G_N_ELEMENTS(named_events); i++)
		for (gsize j = 0; j < G_N_ELEMENTS(named_events[i].names); j++)
			if (named_events[i].names[j] && !g_ascii_strcasecmp(text, named_events[i].names[j]))
				return set_event(event, &named_events[i]);
	return FALSE;
}

static gboolean parse_cache(const char *text, struct event *event)
{
	for (guint cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
		for (guint access = 0; access < 2 * G_N_ELEMENTS(cache_accesses); access++) {
			guint operation = access / 2, result = access % 2;
			g_autofree char *name = g_strjoin("-", caches[cache], cache_accesses[operation][result], NULL);

			if (!g_ascii_strcasecmp(text, name))
				return set_pmu_event(event, name, PERF_TYPE_HW_CACHE,
						     cache | operation << 8 | result << 16);
		}
	}
	return FALSE;
}

static gboolean parse_raw(const char *text, struct event *event)
{
	g_autofree char *name = NULL;
	guint64 config;

	if (g_ascii_tolower(*text++) != 'r')
		return FALSE;
	if (!g_ascii_strncasecmp(text, "0x", 2))
		text += 2;
	if (!g_ascii_string_to_unsigned(text, 16, 0, G_MAXUINT64, &config, NULL))
		return FALSE;

	name = g_strdup_printf("r%" G_GINT64_MODIFIER "x", config);
	return set_pmu_event(event, name, PERF_TYPE_RAW, config);
}

static gboolean parse_name(const char *text, struct event *event)
{
	return parse_named(text, event) || parse_cache(text, event) || parse_raw(text, event);
}

static gboolean apply_modifiers(const char *modifiers, struct event *event, GError **error)
{
	gboolean user = strchr(modifiers, 'u') != NULL, kernel = strchr(modifiers, 'k') != NULL;

	if (!*modifiers || modifiers[strspn(modifiers, "uk")])
		return error_usage(
			error, "':%s' is not a modifier that kstrobe has; use :u for user mode or :k for the kernel",
			modifiers);
	if (event->source.type == KSTROBE_SOURCE_SWITCH)
		return error_usage(error, "%s takes no modifier, since switches happen only in the kernel",
				   event->name);

	if (user != kernel) {
		event->source.flags = user ? KSTROBE_SOURCE_EXCLUDE_KERNEL : KSTROBE_SOURCE_EXCLUDE_USER;
		g_strlcat(event->name, user ? ":u" : ":k", sizeof(event->name));
	}
	return TRUE;
}

gboolean event_parse(const char *text, struct event *event, GError **error)
{
	const char *colon = strrchr(text, ':');
	g_autofree char *name = colon ? g_strndup(text, colon - text) : NULL;
	g_autoptr(GString) known = NULL;

	if (parse_name(text, event))
		return TRUE;
	if (name && parse_name(name, event))
		return apply_modifiers(colon + 1, event, error);

	known = g_string_new(NULL);
	for (gsize i = 0; i < G_N_ELEMENTS(named_events); i++)
		g_string_append_printf(known, "%s, ", named_events[i].names[0]);
	return error_usage(
		error,
		"unknown event '%s'; there are %scache events such as LLC-load-misses, and raw ones such as r1a8", text,
		known->str);
}

struct event event_of_probes(const char *profiler, const char *name, const char *unit)
{
	struct event event;

	set_event(&event, &(struct named_event){ { name }, unit, KSTROBE_SOURCE_PROBE, 0, 0 });
	event.profiler = profiler;
	return event;
}

gboolean event_make_counted(struct event *event, GError **error)
{
	struct kstrobe_source *source = &event->source;

	if (source->event_type == PERF_TYPE_SOFTWARE && source->event_config == PERF_COUNT_SW_CGROUP_SWITCHES)
		return error_usage(error, "cgroup-switches belong to no one thread; `kstrobe record -e` samples them");
	if (source->type == KSTROBE_SOURCE_SWITCH)
		parse_named("context-switches", event);
	if (source->type == KSTROBE_SOURCE_TIMER) {
		if (source->flags)
			return error_usage(error,
					   "task-clock cannot tell user mode from the kernel; leave out :u and :k");
		set_event(event, &(struct named_event){ { "task-clock" }, UNIT_NANOSECONDS, SOFTWARE(TASK_CLOCK) });
	}
	source->type = KSTROBE_SOURCE_COUNT;
	event->profiler = PROFILER_COUNT;
	return TRUE;
}

gboolean event_add_branches(struct event *event, GError **error)
{
	if (!event_needs_pmu(event) || event->source.flags & KSTROBE_SOURCE_EXCLUDE_USER)
		return error_usage(error, "branch records come with a PMU's events in user mode, and %s is none",
				   event->name);
	if (!(event->source.flags & KSTROBE_SOURCE_EXCLUDE_KERNEL))
		apply_modifiers("u", event, NULL);
	event->source.flags |= KSTROBE_SOURCE_BRANCHES;
	event->profiler = PROFILER_LBR;
	event->need = EVENT_REQUIRED;
	return TRUE;
}

gboolean event_has_branches(const struct event *event)
{
	return (event->source.flags & KSTROBE_SOURCE_BRANCHES) != 0;
}

guint64 event_features(const struct event *event)
{
	static const guint64 by_type[] = {
		[KSTROBE_SOURCE_TIMER] = KSTROBE_FEATURE_TIMER,	  [KSTROBE_SOURCE_COUNTER] = KSTROBE_FEATURE_COUNTER,
		[KSTROBE_SOURCE_SWITCH] = KSTROBE_FEATURE_SWITCH, [KSTROBE_SOURCE_WAIT] = KSTROBE_FEATURE_WAITS,
		[KSTROBE_SOURCE_WAKEUP] = KSTROBE_FEATURE_WAITS,  [KSTROBE_SOURCE_CONTENTION] = KSTROBE_FEATURE_WAITS,
		[KSTROBE_SOURCE_COUNT] = KSTROBE_FEATURE_COUNT,	  [KSTROBE_SOURCE_PROBE] = KSTROBE_FEATURE_PROBES,
	};

	return by_type[event->source.type] | (event_has_branches(event) ? KSTROBE_FEATURE_BRANCHES : 0);
}

gboolean event_is_wait(const struct event *event)
{
	return event->source.type >= KSTROBE_SOURCE_WAIT && event->source.type <= KSTROBE_SOURCE_CONTENTION;
}

gboolean event_needs_module(const struct event *event)
{
	return event_is_wait(event) || event_has_branches(event) || event->source.type == KSTROBE_SOURCE_COUNT ||
	       event->source.type == KSTROBE_SOURCE_PROBE;
}

gboolean event_needs_pmu(const struct event *event)
{
	return (event->source.type == KSTROBE_SOURCE_COUNTER || event->source.type == KSTROBE_SOURCE_COUNT) &&
	       event->source.event_type != PERF_TYPE_SOFTWARE;
}

gboolean event_refused(const struct event *event, int code, GError **error)
{
	gboolean counts = event->source.type == KSTROBE_SOURCE_COUNT;
	const char *verb = counts ? "count" : "sample";
	const char *instead = counts ? "-e task-clock" : "-e timer";

	if (!g_strcmp0(event->profiler, PROFILER_SCRIPT))
		instead = "profile:hz:99";
	if (event_has_branches(event) && code == ENOENT) {
		g_set_error(error, KSTROBE_ERROR, KSTROBE_ERROR_UNSUPPORTED,
			    "this machine gives no branch records with %s, as is usual in virtual machines; record "
			    "without --profiler lbr, since `kstrobe fdo` takes plain samples too",
			    event->name);
		return FALSE;
	}
	if (event_needs_pmu(event) && (code == ENOENT || code == EOPNOTSUPP || code == ENODEV)) {
		g_set_error(error, KSTROBE_ERROR, KSTROBE_ERROR_UNSUPPORTED,
			    "this machine has no PMU that can %s %s, as is usual in virtual machines; use %s", verb,
			    event->name, instead);
		return FALSE;
	}
	return error_failed(error, "cannot %s %s: %s", verb, event->name, g_strerror(code));
}
