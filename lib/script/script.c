// SPDX-License-Identifier: GPL-2.0
#include "lib/script/script.h"

#include "lib/error.h"

void script_destroy(Script *script)
{
	g_ptr_array_unref(script->actions);
	g_array_unref(script->maps);
	g_ptr_array_unref(script->nodes);
	g_string_chunk_free(script->strings);
	g_free(script->name);
	g_free(script);
}

gboolean script_refuse(const Script *script, struct script_place place, GError **error, const char *format, ...)
{
	g_autofree char *message = NULL;
	va_list arguments;

	if (error && *error)
		return FALSE;
	va_start(arguments, format);
	message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return error_usage(error, "%s:%u:%u: %s", script->name, place.line, place.column, message);
}

static guint64 divide(guint64 left, guint64 right, gboolean is_signed)
{
	if (!right)
		return 0;
	if (!is_signed)
		return left / right;
	/* The lowest number over -1 would trap. */
	return right == G_MAXUINT64 ? -left : (guint64)((gint64)left / (gint64)right);
}

static gboolean is_less(guint64 first, guint64 second, gboolean is_signed)
{
	return is_signed ? (gint64)first < (gint64)second : first < second;
}

guint64 script_operate(enum script_operator sign, guint64 left, guint64 right, gboolean is_signed)
{
	switch (sign) {
	case OPERATOR_ADD:
		return left + right;
	case OPERATOR_SUBTRACT:
		return left - right;
	case OPERATOR_MULTIPLY:
		return left * right;
	case OPERATOR_DIVIDE:
		return divide(left, right, is_signed);
	case OPERATOR_REMAINDER:
		return left - divide(left, right, is_signed) * right;
	case OPERATOR_AND:
		return left & right;
	case OPERATOR_OR:
		return left | right;
	case OPERATOR_XOR:
		return left ^ right;
	case OPERATOR_LEFT:
		return left << (right & 63);
	case OPERATOR_RIGHT:
		return left >> (right & 63);
	case OPERATOR_EQUAL:
		return left == right;
	case OPERATOR_UNEQUAL:
		return left != right;
	case OPERATOR_LESS:
		return is_less(left, right, is_signed);
	case OPERATOR_AT_MOST:
		return !is_less(right, left, is_signed);
	case OPERATOR_GREATER:
		return is_less(right, left, is_signed);
	case OPERATOR_AT_LEAST:
		return !is_less(left, right, is_signed);
	}
	g_assert_not_reached();
}

guint64 script_cast(guint64 number, guint bytes, gboolean is_signed)
{
	guint unused_bits = 64 - 8 * bytes;

	number <<= unused_bits;
	return is_signed ? (guint64)((gint64)number >> unused_bits) : number >> unused_bits;
}

gboolean script_node_any(const ScriptNode *node, gboolean (*test)(const ScriptNode *node, void *data), void *data)
{
	if (!node)
		return FALSE;
	if (test(node, data))
		return TRUE;
	for (guint i = 0; i < node->count; i++)
		if (script_node_any(node->children[i], test, data))
			return TRUE;
	return FALSE;
}

gboolean script_action_any(const ScriptAction *action, gboolean (*test)(const ScriptNode *node, void *data), void *data)
{
	return script_node_any(action->predicate, test, data) || script_node_any(action->body, test, data);
}

static gboolean is_of_kind(const ScriptNode *node, void *kind)
{
	return node->kind == *(enum script_node_kind *)kind;
}

gboolean script_action_has(const ScriptAction *action, enum script_node_kind kind)
{
	return script_action_any(action, is_of_kind, &kind);
}
