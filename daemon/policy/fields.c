// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/fields.h"

#include "lib/error.h"
#include "lib/quantity.h"
#include "lib/schema/schema.h"

GStrv fields_read_texts(const Node *node, GError **error)
{
	g_autoptr(GStrvBuilder) texts = g_strv_builder_new();

	for (guint i = 0; i < (node->kind == NODE_LIST ? node->children->len : 1); i++) {
		const Node *item = node->kind == NODE_LIST ? node->children->pdata[i] : node;

		if (!*item->text) {
			node_fail(item, error, "takes a name, or a list of names");
			return NULL;
		}
		g_strv_builder_add(texts, item->text);
	}
	return g_strv_builder_end(texts);
}

gboolean fields_read_boolean(const Node *node, gboolean *value, GError **error)
{
	g_autofree char *word = g_ascii_strdown(node->text, -1);

	*value = g_strv_contains((const char *const[]){ "true", "yes", "on", NULL }, word);
	return *value || g_strv_contains((const char *const[]){ "false", "no", "off", NULL }, word) ||
	       node_fail(node, error, "takes true or false, not '%s'", node->text);
}

static Schema *load_schema(const Node *node, const char *name, GError **error)
{
	const char *text = node->enclosures ? g_hash_table_lookup(node->enclosures, name) : NULL;

	if (!node->enclosures || schema_is_shipped(name))
		return schema_load(name, node->folder, error);
	if (!text)
		error_usage(error, "%s is not a shipped schema, and did not come with the collector's config", name);
	return text ? schema_parse(name, text, error) : NULL;
}

static gboolean read_schemas(const Node *node, GPtrArray **schemas, GError **error)
{
	g_auto(GStrv) names = fields_read_texts(node, error);

	*schemas = g_ptr_array_new_with_free_func((GDestroyNotify)schema_destroy);
	for (char **name = names; name && *name; name++) {
		Schema *schema = load_schema(node, *name, error);

		if (!schema) {
			g_prefix_error(error, "%s: ", node->name);
			return FALSE;
		}
		g_ptr_array_add(*schemas, schema);
	}
	return names != NULL;
}

static gboolean read_duration(const Node *node, const struct field *field, guint64 *ns, GError **error)
{
	g_autofree char *least = quantity_describe_duration(field->min), *most = quantity_describe_duration(field->max);

	return quantity_parse_duration(node->name, node->text, ns, error) &&
	       (*ns >= field->min || node_fail(node, error, "must be at least %s", least)) &&
	       (!field->max || *ns <= field->max || node_fail(node, error, "must be at most %s", most));
}

static gboolean read_number(const Node *node, const struct field *field, guint64 *value, GError **error)
{
	gint64 number = -1;

	if (!quantity_parse_exact(node->text, &number) || quantity_is_duration(node->text) ||
	    number < (gint64)field->min || (guint64)number > field->max)
		return node_fail(node, error,
				 "takes a number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT ", not '%s'",
				 field->min, field->max, node->text);
	*value = number;
	return TRUE;
}

static gboolean read_field(const Node *node, const struct field *field, void *to, GError **error)
{
	if (field->type == FIELD_TYPE_TEXTS)
		return (*(GStrv *)to = fields_read_texts(node, error)) != NULL;
	if (field->type == FIELD_TYPE_SCHEMAS)
		return read_schemas(node, to, error);
	if (!*node->text)
		return node_fail(node, error, "takes one value");

	switch (field->type) {
	case FIELD_TYPE_TEXT:
	case FIELD_TYPE_PATH:
		*(char **)to = field->type == FIELD_TYPE_PATH && node->folder
				       ? g_canonicalize_filename(node->text, node->folder)
				       : g_strdup(node->text);
		return TRUE;
	case FIELD_TYPE_BOOLEAN:
		return fields_read_boolean(node, to, error);
	case FIELD_TYPE_NUMBER:
		return read_number(node, field, to, error);
	case FIELD_TYPE_DURATION:
		return read_duration(node, field, to, error);
	case FIELD_TYPE_BYTES:
		return quantity_parse_bytes(node->name, node->text, field->min, field->max, to, error);
	default:
		return quantity_parse_percent(node->name, node->text, field->max, to, error);
	}
}

static const struct field *find_field(const struct field *const *tables, const char *key, GString *known)
{
	for (; *tables; tables++) {
		for (const struct field *field = *tables; field->key; field++) {
			if (node_keys_equal(field->key, key))
				return field;
			g_string_append_printf(known, "%s%s", known->len ? ", " : "", field->key);
		}
	}
	return NULL;
}

gboolean fields_read(const Node *map, const struct field *const *tables, void *object, GError **error)
{
	if (map->kind != NODE_MAP && map->kind != NODE_EMPTY)
		return node_fail(map, error, "takes indented lines of `key: value`");

	for (guint i = 0; i < map->children->len; i++) {
		const Node *node = map->children->pdata[i];
		g_autoptr(GString) known = g_string_new(NULL);
		const struct field *field = find_field(tables, node->key, known);

		if (!field)
			return node_fail(node, error, "is not a setting; here there are %s", known->str);
		if (field->type != FIELD_TYPE_OTHER && !read_field(node, field, (char *)object + field->offset, error))
			return FALSE;
	}
	return TRUE;
}

void fields_clear(const struct field *table, void *object)
{
	for (const struct field *field = table; field->key; field++) {
		void *value = (char *)object + field->offset;

		if (field->type == FIELD_TYPE_TEXT || field->type == FIELD_TYPE_PATH)
			g_clear_pointer((char **)value, g_free);
		else if (field->type == FIELD_TYPE_TEXTS)
			g_clear_pointer((GStrv *)value, g_strfreev);
		else if (field->type == FIELD_TYPE_SCHEMAS)
			g_clear_pointer((GPtrArray **)value, g_ptr_array_unref);
	}
}
