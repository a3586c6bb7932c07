// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/map_use.h"

#include "lib/profile.h"

static const char *name_key(const ScriptNode *key, guint index)
{
	static const char *const names[] = {
		[NODE_PID] = LABEL_PID, [NODE_TID] = LABEL_TID,	  [NODE_COMM] = LABEL_THREAD,
		[NODE_CPU] = LABEL_CPU, [NODE_FUNC] = LABEL_CALL, [NODE_PROBE] = "probe"
	};
	g_autofree char *plain = g_strdup_printf("key%u", index + 1);

	return key && key->kind < G_N_ELEMENTS(names) && names[key->kind] ? names[key->kind] : g_intern_string(plain);
}

/* A key has the label of a builtin only if it is that builtin wherever the map is added to. */
static void note_addition(struct map_use *use, const ScriptNode *target)
{
	for (guint i = 0; i < MIN(target->count, SCRIPT_MAX_KEYS); i++) {
		const char *label = name_key(target->children[i], i);

		use->labels[i] = !use->additions || use->labels[i] == label ? label : name_key(NULL, i);
	}
	use->additions++;
}

static gboolean note_node(const ScriptNode *node, void *data)
{
	const ScriptNode *target = node->count ? node->children[0] : NULL;
	struct map_use *uses = data;

	if (node->kind == NODE_MAP)
		uses[node->number].mentions++;
	if (!target || target->kind != NODE_MAP)
		return FALSE;

	uses[target->number].is_deleted_from |= node->kind == NODE_DELETE;
	if (node->kind == NODE_ASSIGN && script_node_aggregates(node->children[1])) {
		note_addition(&uses[target->number], target);
		uses[target->number].adds_up =
			node->children[1]->kind != NODE_MIN && node->children[1]->kind != NODE_MAX;
	}
	return FALSE;
}

struct map_use *map_uses_find(const Script *script)
{
	struct map_use *uses = g_new0(struct map_use, script->maps->len);

	for (guint i = 0; i < script->actions->len; i++)
		script_action_any(script->actions->pdata[i], note_node, uses);
	return uses;
}

char *map_uses_describe_left_out(const Script *script, const char *name)
{
	g_autofree struct map_use *uses = map_uses_find(script);
	g_autoptr(GString) maps = g_string_new(NULL);

	for (guint i = 0; i < script->maps->len; i++)
		if (!uses[i].adds_up && (uses[i].additions || !uses[i].is_deleted_from))
			g_string_append_printf(maps, "%s%s%s", maps->len ? ", " : "", name,
					       g_array_index(script->maps, struct script_map, i).name);
	if (!maps->len)
		return NULL;
	return g_strdup_printf("batches leave out %s, since min, max and plain values do not add up over time; "
			       "use hist, count or sum",
			       maps->str);
}
