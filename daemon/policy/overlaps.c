// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/overlaps.h"

#include "lib/error.h"

struct sampler {
	const struct recipe *recipe;
	char event[G_SIZEOF_MEMBER(struct event, name)];
};

/* Patterns may name other functions, and `lbr` is never added to another profiler's samples. */
static gboolean can_overlap(const struct event *event)
{
	const struct probing *probing = profiler_probing(event->profiler);

	return !(probing && probing->takes_functions) && !event_has_branches(event);
}

static void add_samplers(const struct recipe *recipe, guint counters, GArray *samplers)
{
	g_auto(SamplingFlags) flags;

	sampling_flags_init(&flags, SCHEDULE_HZ, MIN_WINDOW_NS);
	if (!recipe->is_enabled || recipe->script || !sampling_flags_parse_list(&flags, recipe->flags, NULL))
		return;

	for (guint i = 0; i < flags.options.capture.events->len; i++) {
		const struct event *event = &g_array_index(flags.options.capture.events, struct event, i);
		struct sampler sampler = { .recipe = recipe };

		g_strlcpy(sampler.event, event->need == EVENT_OR_TIMER && !counters ? "timer" : event->name,
			  sizeof(sampler.event));
		if (can_overlap(event))
			g_array_append_val(samplers, sampler);
	}
}

static gboolean share_tasks(const Config *config, const struct recipe *a, const struct recipe *b)
{
	if (!a->service == !b->service)
		return a->service == b->service;
	return a->service ? !config_is_overridden(config, b->name, a->service)
			  : !config_is_overridden(config, a->name, b->service);
}

static const struct recipe *find_earlier_twin(const Config *config, const GArray *samplers, guint index)
{
	const struct sampler *later = &g_array_index(samplers, struct sampler, index);

	for (guint i = index; i--;) {
		const struct sampler *earlier = &g_array_index(samplers, struct sampler, i);

		if (earlier->recipe != later->recipe && g_str_equal(earlier->event, later->event) &&
		    share_tasks(config, earlier->recipe, later->recipe))
			return earlier->recipe;
	}
	return NULL;
}

void overlaps_give_notices(const Config *config, guint counters)
{
	g_autoptr(GArray) samplers = g_array_new(FALSE, FALSE, sizeof(struct sampler));
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < config->recipes->len; i++)
		add_samplers(config->recipes->pdata[i], counters, samplers);

	for (guint i = 0; i < samplers->len; i++) {
		const struct sampler *sampler = &g_array_index(samplers, struct sampler, i);
		const struct recipe *twin = find_earlier_twin(config, samplers, i);

		if (twin && g_hash_table_add(named, sampler->recipe->name))
			notice("%s and %s both sample %s, so their sum counts it twice; pick one with --run",
			       twin->name, sampler->recipe->name, sampler->event);
	}
}
