// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/document.h"

#include <string.h>
#include <yaml.h>

#include "lib/error.h"
#include "lib/read/text_file.h"

struct reader {
	const char *path, *text;
	char *folder;
	yaml_parser_t parser;
	yaml_event_t event; /* the current one */
	guint depth, nodes;
};

static Node *node_create(enum node_kind kind, const char *key, const char *text, const char *name, const char *folder)
{
	Node *node = g_new(Node, 1);

	*node = (Node){ kind,
			g_strdup(key),
			g_strdup(text),
			g_strdup(name),
			g_strdup(folder),
			0,
			g_ptr_array_new_with_free_func((GDestroyNotify)node_destroy),
			NULL };
	return node;
}

void node_destroy(Node *node)
{
	g_ptr_array_unref(node->children);
	g_clear_pointer(&node->enclosures, g_hash_table_unref);
	g_free(node->key);
	g_free(node->text);
	g_free(node->name);
	g_free(node->folder);
	g_free(node);
}

Node *node_copy(const Node *node)
{
	Node *copy = node_create(node->kind, node->key, node->text, node->name, node->folder);

	copy->mapping = node->mapping;
	copy->enclosures = node->enclosures ? g_hash_table_ref(node->enclosures) : NULL;
	for (guint i = 0; i < node->children->len; i++)
		g_ptr_array_add(copy->children, node_copy(node->children->pdata[i]));
	return copy;
}

static int fold(char letter)
{
	return letter == '_' ? '-' : g_ascii_isupper(letter) ? letter - 'A' + 'a' : letter;
}

gboolean node_keys_equal(const char *a, const char *b)
{
	for (; *a && fold(*a) == fold(*b); a++)
		b++;
	return !*a && !*b;
}

Node *node_find(const Node *map, const char *key)
{
	for (guint i = 0; map && map->kind == NODE_MAP && i < map->children->len; i++)
		if (node_keys_equal(((Node *)map->children->pdata[i])->key, key))
			return map->children->pdata[i];
	return NULL;
}

static gboolean has_room(const Node *map, GError **error)
{
	return map->children->len < DOCUMENT_MAX_KEYS ||
	       node_fail(map, error, "has more keys than the limit of %d", DOCUMENT_MAX_KEYS);
}

gboolean node_overlay(Node *lower, const Node *upper, GError **error)
{
	for (guint i = 0; i < upper->children->len; i++) {
		const Node *child = upper->children->pdata[i];
		Node *known = node_find(lower, child->key);

		if (known && known->kind == NODE_MAP && (child->kind == NODE_MAP || child->kind == NODE_EMPTY)) {
			g_free(known->name);
			known->name = g_strdup(child->name);
			if (!node_overlay(known, child, error))
				return FALSE;
			continue;
		}
		if (known)
			g_ptr_array_remove(lower->children, known);
		if (!has_room(lower, error))
			return FALSE;
		g_ptr_array_add(lower->children, node_copy(child));
	}
	return TRUE;
}

gboolean node_fail(const Node *node, GError **error, const char *format, ...)
{
	g_autofree char *message = NULL;
	va_list arguments;

	va_start(arguments, format);
	message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return error_usage(error, "%s %s", node->name, message);
}

static gboolean is_indented_by_tab(const char *text, gsize line)
{
	for (; line && text; line--)
		text = strchr(text, '\n') ? strchr(text, '\n') + 1 : NULL;
	return text && text[strspn(text, " ")] == '\t';
}

static gboolean advance(struct reader *reader, GError **error)
{
	const yaml_parser_t *parser = &reader->parser;

	yaml_event_delete(&reader->event);
	if (yaml_parser_parse(&reader->parser, &reader->event))
		return TRUE;
	if (is_indented_by_tab(reader->text, parser->problem_mark.line))
		return error_usage(error, "%s:%zu: YAML forbids tabs in indentation; use spaces", reader->path,
				   parser->problem_mark.line + 1);
	return error_usage(error, "%s:%zu: this is not valid YAML: %s%s%s", reader->path, parser->problem_mark.line + 1,
			   parser->problem, parser->context ? " " : "", parser->context ?: "");
}

static Node *read_node(struct reader *reader, const char *key, const char *keys, gsize line, GError **error);

static gboolean read_pair(struct reader *reader, Node *map, const char *keys, guint mapping, GError **error)
{
	gboolean is_text = reader->event.type == YAML_SCALAR_EVENT;
	g_autofree char *key = g_strdup(is_text ? (const char *)reader->event.data.scalar.value : "");
	g_autofree char *longer = g_strconcat(keys, *keys ? "." : "", key, NULL);
	gsize line = reader->event.start_mark.line + 1;
	Node *child;

	if (!*key || strlen(key) > DOCUMENT_MAX_KEY_BYTES)
		return error_usage(error, "%s:%zu: a key must be a word of up to %d bytes", reader->path, line,
				   DOCUMENT_MAX_KEY_BYTES);
	if (node_find(map, key))
		return error_usage(error, "%s:%zu: %s is given twice", reader->path, line, longer);

	child = has_room(map, error) && advance(reader, error) ? read_node(reader, key, longer, line, error) : NULL;
	if (!child)
		return FALSE;
	child->mapping = mapping;
	g_ptr_array_add(map->children, child);
	return TRUE;
}

static gboolean read_children(struct reader *reader, Node *node, const char *keys, GError **error)
{
	static guint last_mapping;
	guint mapping = g_atomic_int_add(&last_mapping, 1) + 1;

	if (++reader->depth > DOCUMENT_MAX_DEPTH)
		return node_fail(node, error, "is nested deeper than the limit of %d levels", DOCUMENT_MAX_DEPTH);

	while (advance(reader, error)) {
		Node *item;

		if (reader->event.type == YAML_MAPPING_END_EVENT || reader->event.type == YAML_SEQUENCE_END_EVENT) {
			reader->depth--;
			return TRUE;
		}
		if (node->kind == NODE_MAP) {
			if (!read_pair(reader, node, keys, mapping, error))
				return FALSE;
			continue;
		}
		item = read_node(reader, NULL, keys, reader->event.start_mark.line + 1, error);
		if (!item)
			return FALSE;
		g_ptr_array_add(node->children, item);
	}
	return FALSE;
}

/* Programs that write YAML spell an empty value so. */
static gboolean is_null(const yaml_event_t *event)
{
	return event->type == YAML_SCALAR_EVENT && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	       g_strv_contains((const char *const[]){ "", "~", "null", "Null", "NULL", NULL },
			       (const char *)event->data.scalar.value);
}

/* The node that begins with the current event. */
static Node *read_node(struct reader *reader, const char *key, const char *keys, gsize line, GError **error)
{
	const yaml_event_t *event = &reader->event;
	const char *text =
		event->type == YAML_SCALAR_EVENT && !is_null(event) ? (const char *)event->data.scalar.value : "";
	g_autofree char *name = g_strdup_printf("%s:%zu: %s", reader->path, line, *keys ? keys : "the file");
	g_autoptr(Node) node = node_create(NODE_TEXT, key, text, name, reader->folder);

	if (++reader->nodes > DOCUMENT_MAX_NODES) {
		node_fail(node, error, "is past the limit of %d values in a file", DOCUMENT_MAX_NODES);
		return NULL;
	}
	if (event->type == YAML_ALIAS_EVENT) {
		node_fail(node, error, "begins with *, which makes it an alias; put it in quotes, or write it out");
		return NULL;
	}
	if (event->type == YAML_SCALAR_EVENT) {
		node->kind = is_null(event) ? NODE_EMPTY : NODE_TEXT;
		return g_steal_pointer(&node);
	}
	node->kind = event->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
	return read_children(reader, node, keys, error) ? g_steal_pointer(&node) : NULL;
}

static gboolean read_documents(struct reader *reader, Node *sum, GError **error)
{
	while (advance(reader, error)) {
		g_autoptr(Node) top = NULL;

		if (reader->event.type == YAML_STREAM_END_EVENT)
			return TRUE;
		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;

		top = advance(reader, error) ? read_node(reader, NULL, "", reader->event.start_mark.line + 1, error)
					     : NULL;
		if (!top)
			return FALSE;
		if (top->kind != NODE_MAP && top->kind != NODE_EMPTY)
			return node_fail(top, error, "must have lines of `key: value`, with a space after the colon");
		if (!node_overlay(sum, top, error))
			return FALSE;
	}
	return FALSE;
}

Node *document_parse(const char *path, const char *text, GError **error)
{
	g_autofree char *whole = g_canonicalize_filename(path, NULL), *folder = g_path_get_dirname(whole);
	struct reader reader = { .path = path, .text = text, .folder = folder };
	g_autoptr(Node) sum = node_create(NODE_MAP, NULL, "", path, folder);
	gboolean is_read;

	if (!yaml_parser_initialize(&reader.parser))
		g_error("there is no memory to read %s", path);
	yaml_parser_set_input_string(&reader.parser, (const guint8 *)text, strlen(text));
	is_read = read_documents(&reader, sum, error);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	return is_read ? g_steal_pointer(&sum) : NULL;
}

Node *document_read(const char *path, GError **error)
{
	g_autofree char *text = text_file_read(path, error);

	return text ? document_parse(path, text, error) : NULL;
}

Node *document_of_flag(const char *flag, const char *section, const char *key, const char *text)
{
	Node *top = node_create(NODE_MAP, NULL, "", flag, NULL),
	     *inner = node_create(NODE_MAP, section, "", flag, NULL);

	g_ptr_array_add(inner->children, node_create(NODE_TEXT, key, text, flag, NULL));
	g_ptr_array_add(top->children, inner);
	return top;
}
