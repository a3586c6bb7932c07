/* SPDX-License-Identifier: GPL-2.0 */
/* What the scanner and the grammar build a script with. What fails sets the error, and gives NULL or FALSE. */
#pragma once

#include "lib/script/script.h"

#define SCRIPT_TOO_DEEP "this is nested more than " G_STRINGIFY(SCRIPT_MAX_NESTING) " deep"
#define SCRIPT_NO_STRUCTS \
	"kstrobe knows no C structures; use a tracepoint's args, or read at an offset, as in *(uint32 *)(arg0 + 8)"

struct script_parser {
	Script *script;
	ScriptAction *action; /* the one that is being read, or NULL */
	const char *const *parameters;
	struct script_place next; /* of the scanner */
	guint braces;
	GError **error;
};

#define script_parser_fail(parser, place, ...) script_refuse((parser)->script, place, (parser)->error, __VA_ARGS__)

/* In lexer.l. */
void script_parser_run(struct script_parser *parser, const char *text);

/* From the text of a token. */
gboolean script_parser_add_point(struct script_parser *parser, struct script_place place, const char *text);
ScriptNode *script_parser_number(struct script_parser *parser, struct script_place place, const char *text);
ScriptNode *script_parser_string(struct script_parser *parser, struct script_place place, const char *text);
ScriptNode *script_parser_positional(struct script_parser *parser, struct script_place place, const char *text);
ScriptNode *script_parser_variable(struct script_parser *parser, struct script_place place, const char *text);
ScriptNode *script_parser_map(struct script_parser *parser, struct script_place place, const char *text);
ScriptNode *script_parser_cast(struct script_parser *parser, struct script_place place, const char *text);
ScriptNode *script_parser_builtin(struct script_parser *parser, struct script_place place, const char *text);

ScriptNode *script_parser_node(struct script_parser *parser, struct script_place place, enum script_node_kind kind);
ScriptNode *script_parser_constant(struct script_parser *parser, struct script_place place, guint64 number);

/* Adds a child. Each of these takes NULL for a node, and then gives NULL. */
ScriptNode *script_parser_adopt(struct script_parser *parser, ScriptNode *node, ScriptNode *child);
ScriptNode *script_parser_pair(struct script_parser *parser, struct script_place place, enum script_node_kind kind,
			       ScriptNode *first, ScriptNode *second);
ScriptNode *script_parser_binary(struct script_parser *parser, struct script_place place, enum script_operator sign,
				 ScriptNode *left, ScriptNode *right);
ScriptNode *script_parser_update(struct script_parser *parser, struct script_place place, enum script_operator sign,
				 ScriptNode *target, ScriptNode *operand);

/* A cast from script_parser_cast() becomes one to a pointer to its type. */
ScriptNode *script_parser_pointer(ScriptNode *cast);

/* A builtin has all its arguments, if any. */
ScriptNode *script_parser_end_call(struct script_parser *parser, ScriptNode *call, gboolean has_parentheses);
