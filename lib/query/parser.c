// SPDX-License-Identifier: GPL-2.0
#include "lib/query/parser.h"

#include <string.h>

#include "lib/quantity.h"
#include "lib/query/value.h"
#include "lib/view.h"

#define LEAF "leaf"

void *parser_keep(struct parser *parser, void *memory)
{
	g_ptr_array_add(parser->query->memory, memory);
	return memory;
}

/* What word processors and web pages put in place of quotes and spaces. */
static gboolean is_look_alike(gunichar character)
{
	GUnicodeType type = g_unichar_type(character);

	return g_unichar_isspace(character) || type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
	       type == G_UNICODE_INITIAL_PUNCTUATION || type == G_UNICODE_FINAL_PUNCTUATION;
}

gboolean parser_word(struct parser *parser, struct query_word *word)
{
	struct query_span span = parser->span;
	const char *text = span.source->text, *first = text + span.first, *end = text + span.end;
	char *copy = parser_keep(parser, g_malloc0(end - first + 1));

	*word = (struct query_word){ span, copy, *first == '"' || *first == '\'' };
	if (word->is_quoted) {
		/* Other backslashes stay, for regular expressions. */
		for (const char *at = first + 1; at < end - 1; at++) {
			at += *at == '\\' && (at[1] == '\\' || at[1] == *first);
			*copy++ = *at;
		}
		return TRUE;
	}

	memcpy(copy, first, end - first);
	for (const char *at = first; at < end; at = g_utf8_next_char(at)) {
		span.first = at - text;
		if (is_look_alike(g_utf8_get_char(at)))
			return parser_fail(parser, span,
					   "U+%04X is no plain quote or space; type \" or a space instead",
					   g_utf8_get_char(at));
	}
	return TRUE;
}

gboolean parser_join_words(struct parser *parser, struct query_word *first, struct query_word second)
{
	gboolean is_offset;
	gint64 number;

	first->text = parser_keep(parser, g_strjoin(" ", first->text, second.text, NULL));
	first->span.end = second.span.end;
	return quantity_parse_exact(first->text, &number) || value_parse_time(first->text, &number, &is_offset) ||
	       parser_fail(parser, second.span, "expected 'and' or 'or' here; a value with spaces in it needs quotes");
}

static struct query_node *create_node(struct parser *parser, enum query_node_kind kind, struct query_span span)
{
	struct query_node *node = g_new0(struct query_node, 1);

	*node = (struct query_node){ .kind = kind, .span = span, .children = g_ptr_array_new() };
	g_ptr_array_add(parser->query->nodes, node);
	return node;
}

static struct query_node *adopt(struct parser *parser, struct query_node *node, struct query_node *child)
{
	if (!node || !child)
		return NULL;

	g_ptr_array_add(node->children, child);
	node->height = MAX(node->height, child->height + 1);
	if (node->height <= QUERY_MAX_NESTING)
		return node;
	parser_fail(parser, node->span, PARSER_TOO_DEEP);
	return NULL;
}

static struct query_node *stack_of(struct parser *parser, struct query_node *step, gboolean at_leaf)
{
	struct query_node *stack = step ? create_node(parser, QUERY_STACK, step->span) : NULL;

	if (stack)
		stack->at_leaf = at_leaf;
	return adopt(parser, stack, step);
}

/* A key in quotes is a label, whatever it says. */
static enum query_field field_of(struct query_word key, gboolean *at_leaf)
{
	gboolean has_prefix = !g_ascii_strncasecmp(key.text, LEAF ".", strlen(LEAF "."));
	const char *name = has_prefix ? key.text + strlen(LEAF ".") : key.text;

	*at_leaf = !key.is_quoted && !g_ascii_strcasecmp(key.text, LEAF);
	if (*at_leaf)
		return FIELD_FUNCTION;

	for (int field = has_prefix ? FIELD_FUNCTION : FIELD_TIME; field <= FIELD_KIND && !key.is_quoted; field++) {
		if (!g_ascii_strcasecmp(name, query_field_name(field))) {
			*at_leaf = has_prefix;
			return field;
		}
	}
	return FIELD_LABEL;
}

struct query_node *parser_name(struct parser *parser, struct query_word name)
{
	struct query_node *node = create_node(parser, QUERY_COMPARISON, name.span);

	node->comparison = (struct query_comparison){ .field = FIELD_FUNCTION, .test = TEST_EQUAL, .value = name };
	return node;
}

static gboolean is_name(const struct query_node *node)
{
	return node->kind == QUERY_COMPARISON && !node->comparison.key.text;
}

struct query_node *parser_list(struct parser *parser, struct query_node *list, struct query_word value)
{
	return adopt(parser, list ?: create_node(parser, QUERY_OR, value.span), parser_name(parser, value));
}

struct query_node *parser_compare(struct parser *parser, struct query_span span, struct query_word key,
				  struct parser_sign sign, struct query_node *list)
{
	struct query_node *node = list->children->len == 1 ? list->children->pdata[0] : list;
	gboolean at_leaf;
	enum query_field field = field_of(key, &at_leaf);

	node->span = span;
	for (guint i = 0; i < list->children->len; i++) {
		struct query_comparison *comparison = &((struct query_node *)list->children->pdata[i])->comparison;
		g_autoptr(GError) fault = NULL;

		comparison->field = field;
		comparison->key = key;
		comparison->test = sign.test;
		if (!value_interpret(comparison, &fault)) {
			parser_fail(parser, comparison->value.span, "%s", fault->message);
			return NULL;
		}
	}

	if (at_leaf)
		node = stack_of(parser, node, TRUE);
	return sign.is_negated ? parser_not(parser, span, node) : node;
}

struct query_node *parser_not(struct parser *parser, struct query_span span, struct query_node *child)
{
	return adopt(parser, create_node(parser, QUERY_NOT, span), child);
}

struct query_node *parser_join(struct parser *parser, struct query_span span, enum query_node_kind kind,
			       struct query_node *left, struct query_node *right)
{
	struct query_node *node = left->kind == kind ? left : adopt(parser, create_node(parser, kind, span), left);

	if (node)
		node->span = span;
	return adopt(parser, node, right);
}

struct query_node *parser_chain(struct parser *parser, struct query_span span, struct query_node *caller,
				struct query_node *callee, gboolean is_direct)
{
	struct query_node *chain = caller->kind == QUERY_STACK ? caller : stack_of(parser, caller, FALSE);
	struct query_node *rest = callee->kind == QUERY_STACK ? callee : stack_of(parser, callee, FALSE);

	if (!chain || !rest)
		return NULL;
	if (chain->at_leaf)
		parser_fail(parser, chain->span, "a leaf calls nothing; put the caller first");
	if (chain->children->len + rest->children->len > QUERY_MAX_STEPS)
		parser_fail(parser, rest->span, "the chain has more frames than the limit of %d; shorten it",
			    QUERY_MAX_STEPS);
	if (parser->error)
		return NULL;

	chain->span = span;
	chain->direct |= (rest->direct | is_direct) << chain->children->len;
	chain->at_leaf = rest->at_leaf;
	chain->height = MAX(chain->height, rest->height);
	g_ptr_array_extend(chain->children, rest->children, NULL, NULL);
	return chain;
}

struct query_node *parser_call(struct parser *parser, struct query_span span, struct query_word name,
			       struct query_node *argument)
{
	gboolean at_leaf = !g_ascii_strcasecmp(name.text, LEAF);
	struct query_node *node = NULL;

	if (at_leaf || !g_ascii_strcasecmp(name.text, "frame"))
		node = stack_of(parser, argument, at_leaf);
	else if (g_ascii_strcasecmp(name.text, "has"))
		parser_fail(parser, name.span,
			    "only frame, leaf and has take parentheses; a name with them in it needs quotes");
	else if (!is_name(argument))
		parser_fail(parser, argument->span, "has takes one key, as in has(container)");
	else
		node = parser_compare(parser, span, argument->comparison.value,
				      (struct parser_sign){ TEST_EXISTS, FALSE },
				      parser_list(parser, NULL, argument->comparison.value));

	if (node)
		node->span = span;
	return node;
}

/* Tests of frames that stand outside frame(), leaf() and chains, and so each look at the whole stack. */
struct loose_tests {
	guint all, of_lines;
};

static gboolean settle_comparison(struct parser *parser, struct query_node *node, gboolean in_frame)
{
	struct query_comparison *comparison = &node->comparison;

	if (is_name(node) && !in_frame)
		parser_fail(parser, node->span, "a name alone is no condition; write function == NAME, or has(KEY)");
	if (in_frame && comparison->field < FIELD_FUNCTION)
		parser_fail(parser, comparison->key.span,
			    "a frame has function, file, line, binary and kind; test '%s' apart, joined by 'and'",
			    comparison->key.text);
	if (parser->query->comparisons->len == QUERY_MAX_COMPARISONS)
		parser_fail(parser, node->span, "there are more comparisons than the limit of %d; =~ can join many",
			    QUERY_MAX_COMPARISONS);
	if (parser->error)
		return FALSE;

	if (is_name(node))
		comparison->key = (struct query_word){ node->span, KEY_FUNCTION, FALSE };
	g_ptr_array_add(parser->query->comparisons, comparison);
	return TRUE;
}

static gboolean is_test_of_frame(const struct query_node *node)
{
	return node->kind == QUERY_COMPARISON && !is_name(node) && node->comparison.field >= FIELD_FUNCTION;
}

/* Such as `function in (a, b)`, which one walk of the stacks can settle. */
static gboolean is_choice_of_frames(const struct query_node *node)
{
	for (guint i = 0; i < node->children->len; i++)
		if (!is_test_of_frame(node->children->pdata[i]))
			return FALSE;
	return node->kind == QUERY_OR;
}

static struct query_node *look_at_whole_stack(struct parser *parser, struct query_node *node, struct loose_tests *loose)
{
	const struct query_node *first = node->children->len ? node->children->pdata[0] : node;

	loose->all++;
	loose->of_lines += first->comparison.field == FIELD_LINE;
	return stack_of(parser, node, FALSE);
}

/* Checks what depends on a node's place in the tree, and returns what stands in that place. */
static struct query_node *settle(struct parser *parser, struct query_node *node, gboolean in_frame,
				 struct loose_tests *loose)
{
	struct loose_tests before = *loose;

	if (!in_frame && (is_test_of_frame(node) || is_choice_of_frames(node)))
		node = look_at_whole_stack(parser, node, loose);
	if (!node)
		return NULL;
	if (node->kind == QUERY_COMPARISON)
		return settle_comparison(parser, node, in_frame) ? node : NULL;
	if (node->kind == QUERY_STACK && in_frame) {
		parser_fail(parser, node->span,
			    "this is about a whole stack, but stands for one frame; move it outside");
		return NULL;
	}

	for (guint i = 0; i < node->children->len; i++) {
		struct query_node *child =
			settle(parser, node->children->pdata[i], in_frame || node->kind == QUERY_STACK, loose);

		if (!child)
			return NULL;
		node->children->pdata[i] = child;
		node->height = MAX(node->height, child->height + 1);
	}

	if (node->kind == QUERY_AND && loose->of_lines > before.of_lines && loose->all > before.all + 1)
		parser->query->caution = "each test of a frame may be met by another frame of the stack; for one and "
					 "the same, write frame(file == app.c and line == 12)";
	return node;
}

gboolean parser_add_where(struct parser *parser, struct query_span span, struct query_node *root)
{
	Query *query = parser->query;

	parser->whole = span;
	root = settle(parser, root, FALSE, &(struct loose_tests){ 0 });
	if (root && query->where)
		root = parser_join(parser, span, QUERY_AND, query->where, root);
	query->where = root;
	return root != NULL;
}

static char *name_key(const struct query_key *key, const struct query_word *width)
{
	const char *name = query_field_name(key->field) ?: key->key.text;

	if (key->at_leaf)
		return g_strconcat(LEAF ".", name, NULL);
	if (key->field == FIELD_LABEL && (!view_key_is_label(name) || g_str_equal(name, KEY_TIME)))
		return g_strdup_printf(width ? "label.%s(%s)" : "label.%s", name, width ? width->text : "");
	return width ? g_strdup_printf("%s(%s)", name, width->text) : g_strdup(name);
}

static gboolean parse_width(struct parser *parser, struct query_key *key, const struct query_word *width)
{
	gboolean is_offset = FALSE;

	if (key->field == FIELD_TIME)
		return (width && value_parse_time(width->text, &key->width, &is_offset) && is_offset && key->width) ||
		       parser_fail(parser, width ? width->span : key->key.span,
				   "time takes the width of its buckets, as in time(10s) or time(1m)");
	if (!width)
		return TRUE;
	if (key->field != FIELD_LABEL)
		return parser_fail(parser, width->span,
				   "only time and labels with numbers have buckets; leave this out");
	return (quantity_parse_exact(width->text, &key->width) && key->width > 0) ||
	       parser_fail(parser, width->span, "the width of a bucket is a number above 0, such as 100, 10ms or 4KiB");
}

gboolean parser_add_key(struct parser *parser, struct query_word word, const struct query_word *width)
{
	GArray *keys = parser->query->keys;
	struct query_key key = { .key = word };

	key.field = field_of(word, &key.at_leaf);
	if (!parse_width(parser, &key, width))
		return FALSE;

	/* A line's number says nothing without its file. */
	if (key.field == FIELD_LINE) {
		word.text = key.at_leaf ? LEAF "." KEY_FILE : KEY_FILE;
		parser_add_key(parser, word, NULL);
	}

	key.name = parser_keep(parser, name_key(&key, width));
	for (guint i = 0; i < keys->len; i++)
		if (g_str_equal(g_array_index(keys, struct query_key, i).name, key.name))
			return TRUE;
	if (keys->len == QUERY_MAX_KEYS)
		return parser_fail(parser, word.span, "there are more keys than the limit of %d; leave some out",
				   QUERY_MAX_KEYS);
	g_array_append_val(keys, key);
	return TRUE;
}
