// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/recipes.h"

#include <string.h>

#include "daemon/policy/fields.h"

#define DEFAULT_BUDGET	 "--budget=2"
#define TRIGGER_PRIORITY 30
#define MAX_NAME_BYTES	 64
#define MAX_SERVICES	 1024
#define MAX_PROFILES	 2048 /* with those of services */
#define MAX_TRIGGERS	 256

#define OVERRIDING_MAPPING (HOSTS_OWN_MAPPING << 1)

#define RECIPE(member)	offsetof(struct recipe, member)
#define TRIGGER(member) offsetof(struct trigger, member)

/* Each is the flag of that name, but for the first two. */
static const struct field sampling_fields[] = {
	{ .key = "frequency" },
	{ .key = "period" },
	{ .key = "profiler" },
	{ .key = "event" },
	{ .key = "unwind" },
	{ .key = "max-depth" },
	{ .key = "window" },
	{ .key = "ring-size" },
	{ .key = "budget" },
	{ .key = "csw" },
	{ .key = "timeline" },
	{ .key = "sample-cpu" },
	{ .key = "no-attach" },
	{ .key = "raw" },
	{ .key = "idle" },
	{ .key = "function" },
	{},
};
static const char *const switches[] = { "timeline", "sample-cpu", "no-attach", "raw", "idle", NULL };

static const struct field recipe_fields[] = {
	{ "enabled", FIELD_TYPE_BOOLEAN, RECIPE(is_enabled), 0, 0 },
	{ "priority", FIELD_TYPE_NUMBER, RECIPE(priority), 0, MAX_PRIORITY },
	{ "duration", FIELD_TYPE_DURATION, RECIPE(duration_ns), MIN_WINDOW_NS, 0 },
	{ "schemas", FIELD_TYPE_SCHEMAS, RECIPE(schemas), 0, 0 },
	{ "script", FIELD_TYPE_TEXT, RECIPE(script), 0, 0 },
	{},
};

static const struct field schedule_fields[] = {
	{ "every", FIELD_TYPE_DURATION, RECIPE(every_ns), MIN_WINDOW_NS, 0 },
	{ "samples-per-hour", FIELD_TYPE_NUMBER, RECIPE(samples_per_hour), 1, 1000000000 },
	{},
};

static const struct field service_fields[] = {
	{ "unit", FIELD_TYPE_TEXTS, offsetof(struct service, units), 0, 0 },
	{ "cgroup", FIELD_TYPE_TEXTS, offsetof(struct service, cgroups), 0, 0 },
	{ "container", FIELD_TYPE_TEXTS, offsetof(struct service, containers), 0, 0 },
	{ "executable", FIELD_TYPE_TEXTS, offsetof(struct service, executables), 0, 0 },
	{ "schemas", FIELD_TYPE_SCHEMAS, offsetof(struct service, schemas), 0, 0 },
	{ .key = "profiles" },
	{},
};

static const struct field trigger_fields[] = {
	{ .key = "service" },
	{ "for", FIELD_TYPE_DURATION, TRIGGER(hold_ns), 1, 0 },
	{ "cool-down", FIELD_TYPE_DURATION, TRIGGER(cool_down_ns), NS_PER_SECOND, 0 },
	{},
};

/* In the order of the conditions below. */
static const struct field condition_fields[] = {
	{ "cpu-above", FIELD_TYPE_PERCENT, TRIGGER(threshold), 0, 1000000000 },
	{ "memory-above", FIELD_TYPE_BYTES, TRIGGER(threshold), 1, G_GUINT64_CONSTANT(1) << 50 },
	{ "cpu-pressure-above", FIELD_TYPE_PERCENT, TRIGGER(threshold), 0, 1000000 },
	{ "memory-pressure-above", FIELD_TYPE_PERCENT, TRIGGER(threshold), 0, 1000000 },
	{ "io-pressure-above", FIELD_TYPE_PERCENT, TRIGGER(threshold), 0, 1000000 },
	{ .key = "process-starts" },
	{},
};

static const struct {
	enum trigger_kind kind;
	const char *resource;
} conditions[] = { { TRIGGER_CPU, NULL },	   { TRIGGER_MEMORY, NULL },   { TRIGGER_PRESSURE, "cpu" },
		   { TRIGGER_PRESSURE, "memory" }, { TRIGGER_PRESSURE, "io" }, { TRIGGER_START, NULL } };

static void destroy_recipe(void *data)
{
	struct recipe *recipe = data;

	fields_clear(recipe_fields, recipe);
	g_strfreev(recipe->flags);
	g_free(recipe->name);
	g_free(recipe->place);
	g_free(recipe);
}

static void destroy_service(void *data)
{
	struct service *service = data;

	fields_clear(service_fields, service);
	g_free(service->name);
	g_free(service);
}

static gboolean check_flags(const Node *node, char *const *flags, GError **error)
{
	g_auto(SamplingFlags) trial;

	sampling_flags_init(&trial, 1, NS_PER_SECOND);
	if (sampling_flags_parse_list(&trial, flags, error))
		return TRUE;
	g_prefix_error(error, "%s: ", node->name);
	return FALSE;
}

/* A flag for each, since a pattern may hold commas. */
static gboolean add_functions(GStrvBuilder *flags, char *const *patterns)
{
	for (; *patterns; patterns++) {
		g_autofree char *flag = g_strconcat("--function=", *patterns, NULL);

		g_strv_builder_add(flags, flag);
	}
	return TRUE;
}

static gboolean add_flag(GStrvBuilder *flags, const Node *node, const char *key, GError **error)
{
	const char *name = g_str_equal(key, "frequency") ? "freq" : g_str_equal(key, "period") ? "count" : key;
	g_autofree char *value = NULL, *flag = NULL;
	g_auto(GStrv) values = NULL;
	gboolean is_on = TRUE;

	if (g_strv_contains(switches, key) ? !fields_read_boolean(node, &is_on, error)
					   : !(values = fields_read_texts(node, error)))
		return FALSE;
	if (values && g_str_equal(key, "function"))
		return add_functions(flags, values);
	value = values ? g_strjoinv(",", values) : NULL;
	flag = g_strconcat("--", name, value ? "=" : NULL, value, NULL);
	if (is_on)
		g_strv_builder_add(flags, flag);
	/* A profiler that needs functions is given one here, and is checked with its own later. */
	return check_flags(node, (char *const[]){ flag, "--profiler=calls", "--function=*", NULL }, error);
}

/* Of two keys that exclude each other, that of the later layer counts. Sets @loser to the other, or to NULL. */
static gboolean choose_between(const Node *map, const char *one, const char *other, const Node **loser, GError **error)
{
	const Node *first = node_find(map, one), *second = node_find(map, other);

	*loser = !first || !second ? NULL : first->mapping < second->mapping ? first : second;
	return !*loser || first->mapping != second->mapping ||
	       node_fail(second, error, "and %s both set the rate; give one of them", one);
}

static gboolean read_flags(const Node *map, struct recipe *recipe, GError **error)
{
	g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
	g_autofree char *namesake = g_strconcat("--profiler=", map->key, NULL);
	g_autofree char *script = g_strconcat("--script=", recipe->script, NULL);
	const Node *overridden;

	if (!choose_between(map, "frequency", "period", &overridden, error))
		return FALSE;
	if (!node_find(map, "budget"))
		g_strv_builder_add(flags, DEFAULT_BUDGET);
	if (recipe->script)
		g_strv_builder_add(flags, script);
	else if (!node_find(map, "profiler") && profiler_set_has(G_MAXUINT, map->key))
		g_strv_builder_add(flags, namesake);

	for (const struct field *field = sampling_fields; field->key; field++) {
		const Node *node = node_find(map, field->key);

		if (node && node != overridden && !add_flag(flags, node, field->key, error))
			return FALSE;
	}
	recipe->flags = g_strv_builder_end(flags);
	return check_flags(map, recipe->flags, error);
}

static gboolean check_name(const Node *node, GError **error)
{
	return (strlen(node->key) <= MAX_NAME_BYTES &&
		g_regex_match_simple("^[\\w.@-]+$", node->key, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0)) ||
	       node_fail(node, error, "needs a name of up to %d letters, digits and . _ @ -", MAX_NAME_BYTES);
}

/* @all has the entry of @node already. */
static gboolean check_count(const Node *node, const GPtrArray *all, guint most, const char *kind, GError **error)
{
	return all->len <= most || node_fail(node, error, "is past the limit of %u %s", most, kind);
}

static gboolean is_hosts_own(const Node *node)
{
	return node && node->mapping & HOSTS_OWN_MAPPING;
}

/* A collector may name a script that only some hosts have. */
static gboolean check_script(const Config *config, const Node *map, const struct recipe *recipe, GError **error)
{
	const Node *node = node_find(map, "script");

	if (node && recipe->samples_per_hour)
		return node_fail(node, error, "has no rate to tune, so give every in place of samples-per-hour");
	return !node || node->enclosures || scripts_find(config->scripts, node->text) ||
	       node_fail(node, error, "is '%s', and conf.d has no such " SCRIPT_SUFFIX " file", node->text);
}

static gboolean read_profile(Config *config, const Node *map, const struct service *service, GError **error)
{
	const struct field *const tables[] = { recipe_fields, schedule_fields, sampling_fields, NULL };
	struct recipe *recipe = g_new(struct recipe, 1);
	const Node *overridden, *priority = node_find(map, "priority");

	*recipe =
		(struct recipe){ .name = service ? g_strconcat(service->name, "/", map->key, NULL) : g_strdup(map->key),
				 .place = g_strdup(map->name),
				 .service = service,
				 .is_enabled = TRUE,
				 .priority = 10,
				 .duration_ns = 10 * NS_PER_SECOND };
	g_ptr_array_add(config->recipes, recipe);
	if (!check_count(map, config->recipes, MAX_PROFILES, "profiles", error) || !check_name(map, error) ||
	    !fields_read(map, tables, recipe, error) || !read_flags(map, recipe, error) ||
	    !choose_between(map, "every", "samples-per-hour", &overridden, error))
		return FALSE;

	if (overridden && overridden != node_find(map, "every"))
		recipe->samples_per_hour = 0;
	if (!recipe->samples_per_hour && recipe->every_ns && recipe->every_ns < recipe->duration_ns)
		return node_fail(node_find(map, "every"), error,
				 "is shorter than the duration, which is 10s unless it is set");
	if (recipe->samples_per_hour || recipe->every_ns == recipe->duration_ns)
		recipe->every_ns = 0;
	if (!priority && !recipe->every_ns && !recipe->samples_per_hour)
		recipe->priority = ENDLESS_PRIORITY;
	/* Only the host's own files can put a profile that a collector adds above a request. */
	if (map->enclosures && !is_hosts_own(priority))
		recipe->priority = MIN(recipe->priority, REQUEST_PRIORITY);
	recipe->target_is_fleets = recipe->samples_per_hour && node_find(map, "samples-per-hour")->enclosures;
	return check_script(config, map, recipe, error);
}

static gboolean check_entries(const Node *map, GError **error)
{
	return !map || map->kind == NODE_MAP || map->kind == NODE_EMPTY ||
	       node_fail(map, error, "takes indented lines of `name:`, each with its settings below it");
}

/* The mapping's own settings count above all others, in whichever file they are. */
static gboolean read_override(Config *config, const Node *map, const Node *base, const struct service *service,
			      GError **error)
{
	g_autoptr(Node) merged = NULL, own = node_copy(map);

	if (!base || base->kind != NODE_MAP || (map->kind != NODE_MAP && map->kind != NODE_EMPTY))
		return read_profile(config, map, service, error);

	for (guint i = 0; i < own->children->len; i++)
		((Node *)own->children->pdata[i])->mapping |= OVERRIDING_MAPPING;
	merged = node_copy(base);
	g_ptr_array_remove(merged->children, node_find(merged, "enabled"));
	if (!node_overlay(merged, own, error))
		return FALSE;
	g_free(merged->name);
	merged->name = g_strdup(map->name);
	merged->enclosures = merged->enclosures ?: g_steal_pointer(&own->enclosures);
	return read_profile(config, merged, service, error);
}

static gboolean read_service(Config *config, const Node *map, const Node *profiles, GError **error)
{
	struct service *service = g_new0(struct service, 1);
	const Node *own = node_find(map, "profiles");

	service->name = g_strdup(map->key);
	g_ptr_array_add(config->services, service);
	if (!check_count(map, config->services, MAX_SERVICES, "services", error) || !check_name(map, error) ||
	    !fields_read(map, (const struct field *[]){ service_fields, NULL }, service, error) ||
	    !check_entries(own, error))
		return FALSE;
	if (!service->units && !service->cgroups && !service->containers && !service->executables)
		return node_fail(map, error, "needs a unit, a cgroup, a container or an executable to be known by");

	for (guint i = 0; own && i < own->children->len; i++) {
		const Node *profile = own->children->pdata[i];

		if (!read_override(config, profile, node_find(profiles, profile->key), service, error))
			return FALSE;
	}
	return TRUE;
}

static gboolean is_only_collectors(const Node *map)
{
	for (guint i = 0; i < map->children->len; i++)
		if (is_hosts_own(map->children->pdata[i]))
			return FALSE;
	return map->enclosures != NULL;
}

/* A task belongs to the first service that it matches, and a collector must not take it from one of the host's. */
static int compare_precedence(const void *a, const void *b)
{
	return is_only_collectors(*(const Node *const *)a) - is_only_collectors(*(const Node *const *)b);
}

static gboolean read_condition(const Node *map, struct trigger *trigger, GError **error)
{
	const Node *found = NULL;
	gboolean is_on = TRUE;

	for (gsize i = 0; i < G_N_ELEMENTS(conditions); i++) {
		const Node *node = node_find(map, condition_fields[i].key);

		if (node && found)
			return node_fail(node, error, "is a second condition; make a trigger for each");
		if (node) {
			found = node;
			trigger->kind = conditions[i].kind;
			trigger->resource = conditions[i].resource;
		}
	}
	if (!found)
		return node_fail(map, error,
				 "needs one of cpu-above, memory-above, cpu-pressure-above, memory-pressure-above, "
				 "io-pressure-above and process-starts");
	if (trigger->kind != TRIGGER_PRESSURE && !trigger->recipe.service)
		return node_fail(found, error, "needs a service beside it");
	if (trigger->kind == TRIGGER_START && trigger->hold_ns)
		return node_fail(node_find(map, "for"), error, "does not go with process-starts");
	if (trigger->kind == TRIGGER_START && !fields_read_boolean(found, &is_on, error))
		return FALSE;
	trigger->recipe.is_enabled &= is_on;
	return TRUE;
}

static gboolean read_trigger(Config *config, const Node *map, GError **error)
{
	const struct field *const tables[] = { trigger_fields, condition_fields, recipe_fields, sampling_fields, NULL };
	struct trigger *trigger = g_new(struct trigger, 1);
	const Node *service = node_find(map, "service"), *duration = node_find(map, "duration");

	*trigger = (struct trigger){ .recipe = { .name = g_strdup(map->key),
						 .place = g_strdup(map->name),
						 .service = service ? config_find_service(config, service->text) : NULL,
						 .is_enabled = TRUE,
						 .priority = TRIGGER_PRIORITY,
						 .duration_ns = 30 * NS_PER_SECOND },
				     .cool_down_ns = 600 * NS_PER_SECOND };
	g_ptr_array_add(config->triggers, trigger);
	if (service && !trigger->recipe.service)
		return node_fail(service, error, "is '%s', which is not among the services", service->text);
	if (config_find_recipe(config, map->key))
		return node_fail(map, error, "has the name of a profile; give it another");
	if (!check_count(map, config->triggers, MAX_TRIGGERS, "triggers", error) || !check_name(map, error) ||
	    !fields_read(map, tables, trigger, error))
		return FALSE;

	/* Its run gives way to none, so a collector gets no longer than it would by a request. */
	if (duration ? duration->enclosures : map->enclosures)
		trigger->recipe.duration_ns = MIN(trigger->recipe.duration_ns, config->budget.duration_ns);
	return read_flags(map, &trigger->recipe, error) && check_script(config, map, &trigger->recipe, error) &&
	       read_condition(map, trigger, error);
}

gboolean recipes_read(Config *config, const Node *top, GError **error)
{
	const Node *profiles = node_find(top, "profiles"), *services = node_find(top, "services");
	const Node *triggers = node_find(top, "triggers");

	config->services = g_ptr_array_new_with_free_func(destroy_service);
	config->recipes = g_ptr_array_new_with_free_func(destroy_recipe);
	/* A trigger begins with its recipe, and owns nothing else. */
	config->triggers = g_ptr_array_new_with_free_func(destroy_recipe);
	if (!check_entries(profiles, error) || !check_entries(services, error) || !check_entries(triggers, error))
		return FALSE;

	for (guint i = 0; profiles && i < profiles->children->len; i++)
		if (!read_profile(config, profiles->children->pdata[i], NULL, error))
			return FALSE;
	if (services)
		g_ptr_array_sort(services->children, compare_precedence);
	for (guint i = 0; services && i < services->children->len; i++)
		if (!read_service(config, services->children->pdata[i], profiles, error))
			return FALSE;
	for (guint i = 0; triggers && i < triggers->children->len; i++)
		if (!read_trigger(config, triggers->children->pdata[i], error))
			return FALSE;
	return TRUE;
}

void recipes_replace(Config *config, char *const *flags)
{
	struct recipe *recipe = g_new(struct recipe, 1);

	*recipe = (struct recipe){ .name = g_strdup("flags"),
				   .place = g_strdup("the profile of the flags"),
				   .flags = g_strdupv((char **)flags),
				   .is_enabled = TRUE,
				   .is_from_flags = TRUE,
				   .priority = ENDLESS_PRIORITY };
	g_ptr_array_set_size(config->recipes, 0);
	g_ptr_array_add(config->recipes, recipe);
}
