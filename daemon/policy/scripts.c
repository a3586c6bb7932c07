// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/scripts.h"

#include <string.h>

#include "daemon/policy/document.h"
#include "lib/error.h"

GPtrArray *scripts_create(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)script_text_destroy);
}

static char *strip_suffix(const char *name)
{
	gsize length = strlen(name), stem = length - MIN(length, strlen(SCRIPT_SUFFIX));

	return g_strndup(name, g_ascii_strcasecmp(name + stem, SCRIPT_SUFFIX) ? length : stem);
}

gboolean scripts_add(GPtrArray *scripts, const char *path, const char *text, GError **error)
{
	g_autofree char *file = g_path_get_basename(path), *name = strip_suffix(file);
	const struct script_text *namesake = scripts_find(scripts, file);
	struct script_text *script;

	if (!g_regex_match_simple("^[\\w.-]{1,64}\\z", name, G_REGEX_RAW, 0))
		return error_usage(error, "%s: a script needs a name of up to 64 letters, digits and . _ -", path);
	if (namesake)
		return error_usage(error, "%s has the name of %s; give it another", path, namesake->path);

	script = script_text_copy(&(struct script_text){ .name = name, .path = (char *)path, .text = (char *)text });
	g_ptr_array_add(scripts, script);
	return !text || script_text_check(script, error);
}

const struct script_text *scripts_find(const GPtrArray *scripts, const char *name)
{
	g_autofree char *stem = strip_suffix(name);

	for (guint i = 0; i < scripts->len; i++)
		if (node_keys_equal(((const struct script_text *)scripts->pdata[i])->name, stem))
			return scripts->pdata[i];
	return NULL;
}

void scripts_give_notices(const GPtrArray *scripts)
{
	for (guint i = 0; i < scripts->len; i++) {
		const struct script_text *script = scripts->pdata[i];

		if (script->notice)
			notice("%s: %s", script->path, script->notice);
	}
}

struct script_text *script_text_copy(const struct script_text *script)
{
	struct script_text *copy = g_new(struct script_text, 1);

	*copy = (struct script_text){ g_strdup(script->name), g_strdup(script->path), g_strdup(script->text),
				      script->counters, g_strdup(script->notice) };
	return copy;
}

void script_text_destroy(struct script_text *script)
{
	g_free(script->name);
	g_free(script->path);
	g_free(script->text);
	g_free(script->notice);
	g_free(script);
}
