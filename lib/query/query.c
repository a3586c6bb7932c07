// SPDX-License-Identifier: GPL-2.0
#include "lib/query/query.h"

#include <string.h>

#include "lib/error.h"
#include "lib/query/parser.h"
#include "lib/read/text_file.h"
#include "lib/text.h"
#include "lib/view.h"

/* The characters shown on either side of a fault. */
#define EXCERPT_CHARACTERS 60

static void destroy_node(void *data)
{
	struct query_node *node = data;

	g_ptr_array_unref(node->children);
	g_clear_pointer(&node->comparison.pattern, pattern_destroy);
	g_free(node);
}

Query *query_create(void)
{
	Query *query = g_new0(Query, 1);

	query->where_text = g_string_new(NULL);
	query->comparisons = g_ptr_array_new();
	query->keys = g_array_new(FALSE, FALSE, sizeof(struct query_key));
	query->nodes = g_ptr_array_new_with_free_func(destroy_node);
	query->memory = g_ptr_array_new_with_free_func(g_free);
	return query;
}

void query_destroy(Query *query)
{
	g_string_free(query->where_text, TRUE);
	g_ptr_array_unref(query->comparisons);
	g_array_unref(query->keys);
	g_ptr_array_unref(query->nodes);
	g_ptr_array_unref(query->memory);
	g_free(query);
}

static char *on_one_line(const char *from, const char *to)
{
	return g_strdelimit(g_strndup(from, to - from), "\t\r\n", ' ');
}

static char *excerpt(const char *from, const char *to)
{
	g_autofree char *text = on_one_line(from, to);

	return text_for_terminal(text);
}

static gboolean fail_at(struct query_span span, const char *message, GError **error)
{
	const char *text = span.source->text, *at = text + span.first, *line, *from, *to;
	g_autofree char *before = NULL, *after = NULL, *place = NULL;
	guint number = 1;

	line = g_str_has_prefix(text, BYTE_ORDER_MARK) && span.first ? text + strlen(BYTE_ORDER_MARK) : text;
	for (const char *next = line; next < at; next++) {
		if (*next == '\n') {
			line = next + 1;
			number++;
		}
	}

	from = to = at;
	for (guint i = 0; i < EXCERPT_CHARACTERS; i++) {
		from = from > line ? g_utf8_prev_char(from) : from;
		to = strchr("\r\n", *to) ? to : g_utf8_next_char(to);
	}
	before = excerpt(from, at);
	after = excerpt(at, to);
	place = number > 1 ? g_strdup_printf("line %u, ", number) : g_strdup("");
	return error_usage(error, "%s, %scolumn %ld: %s\n%s%s\n%*s^", span.source->name, place,
			   g_utf8_pointer_to_offset(line, at) + 1, message, before, after, (int)text_width(before), "");
}

gboolean query_fail(Query *query, struct query_span span, GError **error, const char *format, ...)
{
	g_autofree char *message = NULL;
	va_list arguments;

	va_start(arguments, format);
	message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	query->fault = span;
	return fail_at(span, message, error);
}

static gboolean parse(struct parser *parser, const char *name, const char *text, GError **error)
{
	Query *query = parser->query;
	struct query_source *source = parser_keep(parser, g_new0(struct query_source, 1));
	const char *invalid;

	query->bytes += strnlen(text, QUERY_MAX_BYTES + 1);
	if (query->bytes > QUERY_MAX_BYTES)
		return error_usage(error, "%s: the query is longer than the limit of %d bytes; shorten it", name,
				   QUERY_MAX_BYTES);

	source->name = parser_keep(parser, g_strdup(name));
	source->text = parser_keep(parser, g_utf8_make_valid(text, -1));
	parser->span.source = source;
	if (!g_utf8_validate(text, -1, &invalid))
		return query_fail(query, (struct query_span){ source, invalid - text, invalid - text }, error,
				  "this is not UTF-8; convert the text to it");

	if (g_str_has_prefix(text, BYTE_ORDER_MARK))
		parser->span.end = strlen(BYTE_ORDER_MARK);
	parser_run(parser);
	if (parser->error)
		g_propagate_error(error, parser->error);
	return !parser->error;
}

gboolean query_add_where(Query *query, const char *name, const char *text, GError **error)
{
	struct parser parser = { .query = query };
	g_autofree char *line = NULL;

	if (!parse(&parser, name, text, error))
		return FALSE;

	line = on_one_line(text + parser.whole.first, text + parser.whole.end);
	if (query->where_text->len) {
		g_string_prepend_c(query->where_text, '(');
		g_string_append_printf(query->where_text, ") and (%s)", line);
	} else {
		g_string_assign(query->where_text, line);
	}
	return TRUE;
}

gboolean query_add_keys(Query *query, const char *name, const char *text, GError **error)
{
	struct parser parser = { .query = query, .wants_keys = TRUE };

	return parse(&parser, name, text, error);
}

gboolean query_uses(const Query *query, enum query_field first, enum query_field last)
{
	guint fields = 0;

	for (guint i = 0; i < query->comparisons->len; i++)
		fields |= 1U << ((struct query_comparison *)query->comparisons->pdata[i])->field;
	for (guint i = 0; i < query->keys->len; i++)
		fields |= 1U << g_array_index(query->keys, struct query_key, i).field;
	return (fields & ((2U << last) - 1)) >> first != 0;
}

const char *query_field_name(enum query_field field)
{
	static const char *const names[] = {
		[FIELD_TIME] = KEY_TIME, [FIELD_FUNCTION] = KEY_FUNCTION, [FIELD_FILE] = KEY_FILE,
		[FIELD_LINE] = KEY_LINE, [FIELD_BINARY] = KEY_BINARY,	  [FIELD_KIND] = KEY_KIND,
	};

	return names[field];
}

gboolean query_compare(const struct query_comparison *comparison, gint64 number, gint64 bound)
{
	switch (comparison->test) {
	case TEST_EXISTS:
		return TRUE;
	case TEST_LESS:
		return number < bound;
	case TEST_LESS_OR_EQUAL:
		return number <= bound;
	case TEST_GREATER:
		return number > bound;
	case TEST_GREATER_OR_EQUAL:
		return number >= bound;
	default:
		return comparison->has_number && number == bound;
	}
}
