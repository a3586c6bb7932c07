// SPDX-License-Identifier: GPL-2.0
#include "lib/script/effects.h"

static gboolean prints(const ScriptNode *node)
{
	return node->kind == NODE_PRINTF || node->kind == NODE_PRINT || node->kind == NODE_TIME ||
	       node->kind == NODE_JOIN;
}

static gboolean adds_to_map(const ScriptNode *statement)
{
	if (statement->kind == NODE_ASSIGN)
		return script_node_aggregates(statement->children[1]);
	return statement->kind == NODE_UPDATE && statement->children[0]->kind == NODE_MAP &&
	       (statement->sign == OPERATOR_ADD || statement->sign == OPERATOR_SUBTRACT);
}

/* As script_node_any(), but it passes over each statement that adds to a map, and its map, though not their parts. */
static gboolean any_but_adding(const ScriptNode *node, gboolean (*test)(const ScriptNode *node, void *data), void *data)
{
	if (node && test(node, data))
		return TRUE;

	for (guint i = 0; node && i < node->count; i++) {
		const ScriptNode *child = node->children[i];

		if (node->kind != NODE_BLOCK || !adds_to_map(child)) {
			if (any_but_adding(child, test, data))
				return TRUE;
			continue;
		}
		for (guint key = 0; key < child->children[0]->count; key++)
			if (script_node_any(child->children[0]->children[key], test, data))
				return TRUE;
		if (script_node_any(child->children[1], test, data))
			return TRUE;
	}
	return FALSE;
}

static gboolean needs_each_hit(const ScriptNode *node, void *data G_GNUC_UNUSED)
{
	return node->kind == NODE_MAP || node->kind == NODE_NSECS || node->kind == NODE_ELAPSED ||
	       node->kind == NODE_RAND || node->kind == NODE_EXIT || prints(node);
}

static gboolean note_map(const ScriptNode *node, void *is_watched)
{
	if (node->kind == NODE_MAP)
		((gboolean *)is_watched)[node->number] = TRUE;
	return FALSE;
}

static gboolean is_watched_map(const ScriptNode *node, void *is_watched)
{
	return node->kind == NODE_MAP && ((gboolean *)is_watched)[node->number];
}

static gboolean runs_on_hits(const ScriptAction *action)
{
	for (guint i = 0; i < action->points->len; i++)
		if (script_point_at(action, i)->provider >= PROVIDER_PROFILE)
			return TRUE;
	return FALSE;
}

gboolean script_action_only_adds(const Script *script, const ScriptAction *action)
{
	gboolean is_watched[SCRIPT_MAX_MAPS] = {};

	if (any_but_adding(action->predicate, needs_each_hit, NULL) ||
	    any_but_adding(action->body, needs_each_hit, NULL))
		return FALSE;

	for (guint i = 0; i < script->actions->len; i++) {
		const ScriptAction *other = script->actions->pdata[i];

		if (runs_on_hits(other)) {
			any_but_adding(other->predicate, note_map, is_watched);
			any_but_adding(other->body, note_map, is_watched);
		}
	}
	return !script_action_any(action, is_watched_map, is_watched);
}
