// SPDX-License-Identifier: GPL-2.0
#include "daemon/check.h"

#include <stdio.h>

#include "daemon/capture/pmu.h"
#include "daemon/policy/overlaps.h"
#include "daemon/policy/run.h"
#include "lib/error.h"
#include "lib/quantity.h"

/* A profile with a target either pauses or gives way. */
static gboolean is_endless(const struct recipe *recipe, const Config *config)
{
	return recipe == config_find_recipe(config, recipe->name) && !recipe->every_ns && !recipe->samples_per_hour;
}

/* Those that never end come first, as the queue would start them. */
static int by_precedence(const void *a, const void *b, void *config)
{
	const struct recipe *left = *(struct recipe *const *)a, *right = *(struct recipe *const *)b;

	return is_endless(right, config) - is_endless(left, config) ?: (int)right->priority - (int)left->priority;
}

/* The daemon's own memory is not known yet, so runs may have all of the budget here. */
static gboolean check_budgets(const Config *config, guint counters, GError **error)
{
	g_autoptr(GPtrArray) recipes = g_ptr_array_new();
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_destroy);
	const struct queue_limits limits = { .most = run_most_needs(config, counters) };

	g_ptr_array_extend(recipes, config->recipes, NULL, NULL);
	g_ptr_array_extend(recipes, config->triggers, NULL, NULL);
	g_ptr_array_sort_with_data(recipes, by_precedence, (void *)config);

	for (guint i = 0; i < recipes->len; i++) {
		const struct recipe *recipe = recipes->pdata[i];
		gboolean is_profile = recipe == config_find_recipe(config, recipe->name);
		const struct order order = { .name = recipe->name,
					     .started_by = is_profile ? STARTED_BY_SCHEDULE : STARTED_BY_TRIGGER,
					     .flags = recipe->flags,
					     .duration_ns = is_endless(recipe, config) ? 0 : recipe->duration_ns,
					     .priority = recipe->priority,
					     .is_forced = recipe->is_from_flags };
		g_autoptr(GError) refusal = NULL;
		g_autoptr(Run) run = NULL;

		if (!recipe->is_enabled)
			continue;
		run = run_create(&order, config, counters, &refusal);
		if (!run || !queue_could_ever_run(runs, &limits, &run->ticket, &refusal))
			return error_usage(error, "%s cannot run: %s", recipe->place, refusal->message);
		g_ptr_array_add(runs, g_steal_pointer(&run));
	}
	return TRUE;
}

static void print_recipe(const struct recipe *recipe, gboolean is_of_trigger)
{
	g_autofree char *duration = quantity_describe_duration(recipe->duration_ns);
	g_autofree char *every = quantity_describe_duration(recipe->every_ns), *flags = g_strjoinv(" ", recipe->flags);

	printf("%s: ", recipe->name);
	if (!recipe->is_enabled)
		puts("not enabled");
	else if (is_of_trigger)
		printf("for %s when it fires; %s\n", duration, flags);
	else if (recipe->samples_per_hour)
		printf("%" G_GUINT64_FORMAT " samples an hour; %s\n", recipe->samples_per_hour, flags);
	else if (recipe->every_ns)
		printf("%s in every %s; %s\n", duration, every, flags);
	else
		printf("without a pause; %s\n", flags);
}

gboolean check_config(const Config *config, GError **error)
{
	guint counters = pmu_count_counters();

	if (!check_budgets(config, counters, error))
		return FALSE;

	for (guint i = 0; i < config->files->len; i++)
		notice("%s is good", (char *)config->files->pdata[i]);
	scripts_give_notices(config->scripts);
	overlaps_give_notices(config, counters);
	for (guint i = 0; i < config->recipes->len; i++)
		print_recipe(config->recipes->pdata[i], FALSE);
	for (guint i = 0; i < config->triggers->len; i++)
		print_recipe(config->triggers->pdata[i], TRUE);
	return TRUE;
}
