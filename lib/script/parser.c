// SPDX-License-Identifier: GPL-2.0
#include "lib/script/parser.h"

#include <errno.h>
#include <string.h>

#include "lib/error.h"
#include "lib/script/builtin.h"
#include "lib/script/point.h"

static void destroy_node(void *data)
{
	ScriptNode *node = data;

	g_clear_pointer(&node->format, g_array_unref);
	g_free(node->children);
	g_free(node);
}

static void destroy_action(void *data)
{
	ScriptAction *action = data;

	g_array_unref(action->points);
	g_array_unref(action->variables);
	g_ptr_array_unref(action->inputs);
	g_free(action);
}

static const char *keep(const struct script_parser *parser, const char *text)
{
	return g_string_chunk_insert(parser->script->strings, text);
}

/* NULL if there is none. */
static const char *parameter_text(const struct script_parser *parser, guint64 number)
{
	return parser->parameters && number && number <= g_strv_length((char **)parser->parameters)
		       ? parser->parameters[number - 1]
		       : NULL;
}

gboolean script_parser_add_point(struct script_parser *parser, struct script_place place, const char *text)
{
	g_autoptr(GError) fault = NULL;
	struct script_point point;

	if (!script_point_parse(text, parser->parameters, &point, &fault))
		return script_parser_fail(parser, place, "%s", fault->message);

	if (!parser->action) {
		parser->action = g_new(ScriptAction, 1);
		*parser->action =
			(ScriptAction){ .points = g_array_new(FALSE, FALSE, sizeof(point)),
					.variables = g_array_new(FALSE, FALSE, sizeof(struct script_variable)),
					.inputs = g_ptr_array_new() };
		g_array_set_clear_func(parser->action->points, (GDestroyNotify)script_point_deinit);
		g_ptr_array_add(parser->script->actions, parser->action);
	}
	point.place = place;
	g_array_append_val(parser->action->points, point);
	return TRUE;
}

ScriptNode *script_parser_node(struct script_parser *parser, struct script_place place, enum script_node_kind kind)
{
	ScriptNode *node = g_new(ScriptNode, 1);

	*node = (ScriptNode){ .kind = kind, .place = place, .input = SCRIPT_NO_INPUT };
	g_ptr_array_add(parser->script->nodes, node);
	return node;
}

ScriptNode *script_parser_constant(struct script_parser *parser, struct script_place place, guint64 number)
{
	ScriptNode *node = script_parser_node(parser, place, NODE_NUMBER);

	node->number = number;
	node->type = (struct script_type){ .kind = KIND_NUMBER, .is_signed = TRUE };
	return node;
}

/* As in C, or as 1_000 and 1e6. */
static gboolean read_number(const char *text, guint64 *number)
{
	g_autoptr(GString) digits = g_string_new(text);
	guint64 exponent = 0;
	char *end;

	g_string_replace(digits, "_", "", 0);
	errno = 0;
	*number = g_ascii_strtoull(digits->str, &end, 0);
	if (errno || !g_ascii_isdigit(*text))
		return FALSE;
	if (g_ascii_tolower(*end) != 'e')
		return strlen(end) <= 3 && !end[strspn(end, "uUlL")];

	if (!g_ascii_string_to_unsigned(end + 1, 10, 0, 19, &exponent, NULL))
		return FALSE;
	while (exponent--)
		if (!g_uint64_checked_mul(number, *number, 10))
			return FALSE;
	return TRUE;
}

ScriptNode *script_parser_number(struct script_parser *parser, struct script_place place, const char *text)
{
	guint64 number;

	if (read_number(text, &number))
		return script_parser_constant(parser, place, number);
	script_parser_fail(parser, place, "%.40s is no whole number of 64 bits", text);
	return NULL;
}

/* Returns the end of the escape whose backslash is before @at, or NULL. */
static const char *unescape(const char *at, GString *text)
{
	static const char letters[] = "ntre\"\\", meanings[] = "\n\t\r\033\"\\";
	const char *letter = strchr(letters, *at);
	guint base = *at == 'x' ? 16 : 8, digits = 0, byte = 0;

	if (letter) {
		g_string_append_c(text, meanings[letter - letters]);
		return at + 1;
	}
	for (at += base == 16; digits < (base == 16 ? 2 : 3) && (guint)g_ascii_xdigit_value(*at) < base; digits++)
		byte = byte * base + g_ascii_xdigit_value(*at++);
	g_string_append_c(text, byte);
	return digits && byte <= G_MAXUINT8 ? at : NULL;
}

ScriptNode *script_parser_string(struct script_parser *parser, struct script_place place, const char *text)
{
	ScriptNode *node = script_parser_node(parser, place, NODE_STRING);
	g_autoptr(GString) plain = g_string_new(NULL);

	for (const char *at = text + 1; *at != '"';) {
		if (*at != '\\') {
			g_string_append_c(plain, *at++);
			continue;
		}
		at = unescape(at + 1, plain);
		if (!at) {
			script_parser_fail(parser, place,
					   "this string has an unknown escape; write \\\\ for a backslash");
			return NULL;
		}
	}
	node->text = keep(parser, plain->str);
	return node;
}

ScriptNode *script_parser_positional(struct script_parser *parser, struct script_place place, const char *text)
{
	const char *given = parameter_text(parser, g_ascii_strtoull(text + 1, NULL, 10));
	ScriptNode *node = script_parser_constant(parser, place, 0);

	if (text[1] == '#') {
		node->number = parser->parameters ? g_strv_length((char **)parser->parameters) : 0;
		return node;
	}

	node->text = keep(parser, given ?: "");
	if (given && !read_number(given + (*given == '-'), &node->number))
		node->kind = NODE_WORD;
	else if (given && *given == '-')
		node->number = -node->number;
	return node;
}

ScriptNode *script_parser_variable(struct script_parser *parser, struct script_place place, const char *text)
{
	ScriptNode *node = script_parser_node(parser, place, NODE_VARIABLE);
	GArray *variables = parser->action->variables;

	for (; node->number < variables->len; node->number++)
		if (g_str_equal(script_variable_of(parser->action, node)->name, text))
			return node;
	if (variables->len == SCRIPT_MAX_VARIABLES) {
		script_parser_fail(parser, place, "an action may have %d variables", SCRIPT_MAX_VARIABLES);
		return NULL;
	}
	g_array_append_vals(variables, &(struct script_variable){ .name = keep(parser, text) }, 1);
	return node;
}

ScriptNode *script_parser_map(struct script_parser *parser, struct script_place place, const char *text)
{
	ScriptNode *node = script_parser_node(parser, place, NODE_MAP);
	struct script_map map = { .place = place, .aggregation = NODE_ASSIGN, .key_count = -1 };
	GArray *maps = parser->script->maps;

	for (; node->number < maps->len; node->number++)
		if (g_str_equal(script_map_of(parser->script, node)->name, text))
			return node;
	if (maps->len == SCRIPT_MAX_MAPS) {
		script_parser_fail(parser, place, "a script may have %d maps", SCRIPT_MAX_MAPS);
		return NULL;
	}
	map.name = keep(parser, text);
	g_array_append_val(maps, map);
	return node;
}

ScriptNode *script_parser_cast(struct script_parser *parser, struct script_place place, const char *text)
{
	ScriptNode *node = script_parser_node(parser, place, NODE_CAST);

	node->type = (struct script_type){ .kind = KIND_NUMBER, .is_signed = *text == 'i' };
	node->number = g_ascii_strtoull(strchr(text, 't') + 1, NULL, 10) / 8;
	return node;
}

ScriptNode *script_parser_pointer(ScriptNode *cast)
{
	cast->type = (struct script_type){ .kind = KIND_NUMBER,
					   .pointee_bytes = cast->number,
					   .pointee_is_signed = cast->type.is_signed };
	cast->number = sizeof(guint64);
	return cast;
}

ScriptNode *script_parser_builtin(struct script_parser *parser, struct script_place place, const char *text)
{
	const struct script_builtin *builtin = script_builtin_find(text);
	guint64 argument;
	ScriptNode *node;

	if (g_str_has_prefix(text, "arg") && g_ascii_string_to_unsigned(text + 3, 10, 0, 99, &argument, NULL)) {
		node = script_parser_node(parser, place, NODE_ARGUMENT);
		node->number = argument;
	} else if (builtin) {
		node = script_parser_node(parser, place, builtin->kind);
	} else {
		script_parser_fail(parser, place, "%.60s %s", text, script_builtin_explain(text));
		return NULL;
	}
	node->text = keep(parser, text);
	return node;
}

ScriptNode *script_parser_end_call(struct script_parser *parser, ScriptNode *call, gboolean has_parentheses)
{
	const struct script_builtin *builtin = script_builtin_of(call->kind);
	gboolean is_stack = call->kind == NODE_KSTACK || call->kind == NODE_USTACK;

	if (!builtin->usage && has_parentheses) {
		script_parser_fail(parser, call->place, "%s is a value, and takes no parentheses", call->text);
		return NULL;
	}
	if (builtin->usage && ((!has_parentheses && !is_stack) || !script_builtin_takes(builtin, call->count))) {
		script_parser_fail(parser, call->place, "this is written %s(%s)", call->text, builtin->usage);
		return NULL;
	}

	if (call->kind == NODE_STR && call->children[0]->text &&
	    (call->children[0]->kind == NODE_NUMBER || call->children[0]->kind == NODE_WORD))
		call->children[0]->kind = NODE_STRING;
	if (call->kind == NODE_STR && call->count == 1 && call->children[0]->kind == NODE_STRING)
		return call->children[0];
	return call;
}

ScriptNode *script_parser_adopt(struct script_parser *parser, ScriptNode *node, ScriptNode *child)
{
	if (!node || !child)
		return NULL;

	/* The array doubles whenever its length reaches a power of two. */
	if (!(node->count & (node->count - 1)))
		node->children = g_renew(ScriptNode *, node->children, MAX(1, 2 * node->count));
	node->children[node->count++] = child;
	node->descendants += 1 + child->descendants;
	node->height = MAX(node->height, child->height + 1);
	if (node->height <= SCRIPT_MAX_NESTING)
		return node;
	script_parser_fail(parser, node->place, SCRIPT_TOO_DEEP);
	return NULL;
}

ScriptNode *script_parser_pair(struct script_parser *parser, struct script_place place, enum script_node_kind kind,
			       ScriptNode *first, ScriptNode *second)
{
	return script_parser_adopt(parser, script_parser_adopt(parser, script_parser_node(parser, place, kind), first),
				   second);
}

ScriptNode *script_parser_binary(struct script_parser *parser, struct script_place place, enum script_operator sign,
				 ScriptNode *left, ScriptNode *right)
{
	ScriptNode *node;

	if (left && right && left->kind == NODE_NUMBER && right->kind == NODE_NUMBER)
		return script_parser_constant(parser, place, script_operate(sign, left->number, right->number, TRUE));

	node = script_parser_pair(parser, place, NODE_BINARY, left, right);
	if (node)
		node->sign = sign;
	return node;
}

ScriptNode *script_parser_update(struct script_parser *parser, struct script_place place, enum script_operator sign,
				 ScriptNode *target, ScriptNode *operand)
{
	ScriptNode *node = script_parser_pair(parser, place, NODE_UPDATE, target, operand);

	if (node)
		node->sign = sign;
	return node;
}

Script *script_parse(const char *name, const char *text, const char *const *parameters, GError **error)
{
	g_autoptr(Script) script = g_new(Script, 1);
	g_autoptr(GError) fault = NULL;
	struct script_parser parser = { .script = script, .parameters = parameters, .next = { 1, 1 }, .error = &fault };

	*script = (Script){ .name = g_strdup(name),
			    .actions = g_ptr_array_new_with_free_func(destroy_action),
			    .maps = g_array_new(FALSE, FALSE, sizeof(struct script_map)),
			    .nodes = g_ptr_array_new_with_free_func(destroy_node),
			    .strings = g_string_chunk_new(1024) };
	if (strlen(text) > SCRIPT_MAX_BYTES)
		error_usage(&fault, "%s is longer than the 1 MiB that a script may have", name);
	else if (!g_utf8_validate(text, -1, NULL))
		error_usage(&fault, "%s is not UTF-8", name);
	else
		script_parser_run(&parser, text);

	if (!fault)
		return g_steal_pointer(&script);
	g_propagate_error(error, g_steal_pointer(&fault));
	return NULL;
}
