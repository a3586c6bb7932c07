// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/alerts/rules.h"

#include "daemon/capture/clock.h"
#include "daemon/policy/fields.h"
#include "tools/server/compare.h"

#define AT(member)	  offsetof(struct rule, member)
#define DEFAULT_WAIT_NS	  (900 * NS_PER_SECOND)
#define MAX_WAIT_NS	  (86400 * NS_PER_SECOND)
#define DEFAULT_THRESHOLD "5%"

static const struct field own_fields[] = {
	{ "service", FIELD_TYPE_TEXT, AT(service), 0, 0 },
	{ "binary", FIELD_TYPE_TEXT, AT(binary), 0, 0 },
	{ "url", FIELD_TYPE_TEXT, AT(url), 0, 0 },
	{ "ca-file", FIELD_TYPE_PATH, AT(ca_file), 0, 0 },
	{ "wait", FIELD_TYPE_DURATION, AT(wait_ns), NS_PER_SECOND, MAX_WAIT_NS },
	{},
};

/* Each is passed on as the parameter of that name. */
static const struct field diff_fields[] = {
	{ .key = "fail-above" }, { .key = "min-share" }, { .key = "confidence" }, { .key = "where" },
	{ .key = "by" },	 { .key = "event" },	 { .key = "profiler" },	  {},
};

char *rule_condition(const char *key, const char *value)
{
	g_autoptr(GString) escaped = g_string_new(value);

	g_string_replace(escaped, "\\", "\\\\", 0);
	g_string_replace(escaped, "\"", "\\\"", 0);
	return g_strdup_printf("%s == \"%s\"", key, escaped->str);
}

void rule_add_parameters(const struct rule *rule, Request *request)
{
	g_autofree char *of_service = rule_condition(LABEL_SERVICE, rule->service);

	request_add_parameter(request, "where", of_service);
	if (!node_find(rule->map, "fail-above"))
		request_add_parameter(request, "fail-above", DEFAULT_THRESHOLD);
	for (const struct field *field = diff_fields; field->key; field++)
		if (node_find(rule->map, field->key))
			request_add_parameter(request, field->key, node_find(rule->map, field->key)->text);
}

static gboolean check_parameters(const struct rule *rule, GError **error)
{
	g_auto(Request) request = { 0 };
	g_autoptr(GError) fault = NULL;

	for (const struct field *field = diff_fields; field->key; field++) {
		const Node *node = node_find(rule->map, field->key);

		if (node && node->kind != NODE_TEXT)
			return node_fail(node, error, "takes one value");
	}

	request_init(&request);
	rule_add_parameters(rule, &request);
	return compare_check(&request, &fault) || node_fail(rule->map, error, "has a mistake: %s", fault->message);
}

static gboolean read_rule(struct rule *rule, GError **error)
{
	if (strchr(rule->map->key, '/'))
		return node_fail(rule->map, error, "may not have a slash in its name");
	if (!fields_read(rule->map, (const struct field *[]){ own_fields, diff_fields, NULL }, rule, error))
		return FALSE;

	rule->service = rule->service ?: g_strdup(rule->map->key);
	return (!rule->url || http_check_url(node_find(rule->map, "url")->name, rule->url, error)) &&
	       check_parameters(rule, error);
}

static void rule_destroy(void *rule)
{
	fields_clear(own_fields, rule);
	g_free(rule);
}

GPtrArray *rules_read(const Node *map, GError **error)
{
	g_autoptr(GPtrArray) rules = g_ptr_array_new_with_free_func(rule_destroy);

	if (map && map->kind != NODE_MAP && map->kind != NODE_EMPTY) {
		node_fail(map, error, "takes the names of rules, each with its keys indented below it");
		return NULL;
	}
	for (guint i = 0; map && i < map->children->len; i++) {
		struct rule *rule = g_new(struct rule, 1);

		*rule = (struct rule){ .map = map->children->pdata[i], .wait_ns = DEFAULT_WAIT_NS };
		g_ptr_array_add(rules, rule);
		if (!read_rule(rule, error))
			return NULL;
	}
	return g_steal_pointer(&rules);
}
