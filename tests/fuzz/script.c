// SPDX-License-Identifier: GPL-2.0
/* A script's text. It is parsed, checked and, with made-up inputs, run. */
#include <string.h>

#include "lib/script/check.h"
#include "lib/script/effects.h"
#include "lib/script/interpreter.h"
#include "tests/fuzz/shared/harness.h"

static gboolean find_type(void *data G_GNUC_UNUSED, const ScriptAction *action G_GNUC_UNUSED, const char *name,
			  struct script_type *type, GError **error G_GNUC_UNUSED)
{
	*type = (struct script_type){ .kind = strstr(name, "comm") ? KIND_STRING : KIND_NUMBER, .is_foreign = TRUE };
	return TRUE;
}

static char *describe_stack(void *data G_GNUC_UNUSED, guint64 stack G_GNUC_UNUSED, guint indent G_GNUC_UNUSED)
{
	return g_strdup("\nmain\n");
}

static char *name_address(void *data G_GNUC_UNUSED, guint64 address G_GNUC_UNUSED, gboolean is_user G_GNUC_UNUSED)
{
	return g_strdup("main");
}

static gint64 to_unix_ns(guint64 time_ns)
{
	return (gint64)time_ns;
}

static void discard(void *data G_GNUC_UNUSED, const char *text G_GNUC_UNUSED, gsize length G_GNUC_UNUSED)
{
}

static void run(ScriptInterpreter *interpreter, const ScriptAction *action)
{
	static const char *const list[] = { "one", "two", NULL };
	g_autofree union script_value *inputs = g_new0(union script_value, action->inputs->len);

	for (guint i = 0; i < action->inputs->len; i++) {
		const ScriptNode *node = action->inputs->pdata[i];

		if (node && node->kind == NODE_JOIN)
			inputs[i].text = (const char *)list;
		else if (node && node->type.kind == KIND_STRING)
			inputs[i].text = "a\033name\xff";
		else
			inputs[i].number = i;
	}
	script_interpreter_run(interpreter, action, &(struct script_hit){ .inputs = inputs, .times = 1 });
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	static const char *const parameters[] = { "3", "word", NULL };
	const struct script_host host = { describe_stack, name_address, to_unix_ns, discard, NULL };
	const struct script_room room = { .keys = 8, .bytes = 1 << 16 };
	g_autofree char *text = g_strndup((const char *)bytes, size);
	g_autoptr(GError) error = NULL;
	g_autoptr(Script) script = script_parse("fuzz", text, parameters, &error);
	g_autoptr(ScriptInterpreter) interpreter = NULL;

	if (!script || !script_check(script, (struct script_fields){ find_type, NULL }, &error)) {
		g_assert(error && g_str_has_prefix(error->message, "fuzz"));
		return;
	}

	interpreter = script_interpreter_create(script, size % 2 ? &script_json_style : &script_text_style, host, room);
	interpreter->max_steps = 100;
	for (guint i = 0; i < script->actions->len; i++) {
		script_action_only_adds(script, script->actions->pdata[i]);
		run(interpreter, script->actions->pdata[i]);
	}
	script_interpreter_print_maps(interpreter);

	for (guint i = 0; i < script->maps->len; i++)
		script_table_clear(&interpreter->tables[i]);
	g_assert(interpreter->room.bytes == room.bytes);
}
