// SPDX-License-Identifier: GPL-2.0
#include "lib/error.h"
#include "lib/read/text_file.h"
#include "lib/schema/schema.h"

/* The files of schemas/. */
static const struct shipped {
	const char *name;
	const unsigned char *text;
} shipped[] = {
#include "schemas.inc"
};

static const struct shipped *find_shipped(const char *name)
{
	for (gsize i = 0; i < G_N_ELEMENTS(shipped); i++)
		if (!g_ascii_strcasecmp(name, shipped[i].name))
			return &shipped[i];
	return NULL;
}

static Schema *refuse(const char *name, const char *other_way, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (gsize i = 0; i < G_N_ELEMENTS(shipped); i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", shipped[i].name);
	error_usage(error, "there is no schema %s; %s, or one of %s", name, other_way, names->str);
	return NULL;
}

Schema *schema_load_inline(const char *text, GError **error)
{
	const struct shipped *found = find_shipped(text);

	if (found)
		return schema_parse(found->name, (const char *)found->text, error);
	if (!strchr(text, ' '))
		return refuse(text, "give its rules", error);
	return schema_parse("schema", text, error);
}

GStrv schema_list_shipped(void)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	for (gsize i = 0; i < G_N_ELEMENTS(shipped); i++)
		g_strv_builder_add(names, shipped[i].name);
	return g_strv_builder_end(names);
}

gboolean schema_is_shipped(const char *name)
{
	return find_shipped(name) != NULL;
}

Schema *schema_load(const char *name, const char *folder, GError **error)
{
	g_autofree char *path =
		folder && !g_path_is_absolute(name) ? g_build_filename(folder, name, NULL) : g_strdup(name);
	g_autofree char *text = NULL;

	if (find_shipped(name))
		return schema_load_inline(name, error);
	if (!g_str_equal(name, "-") && !g_file_test(path, G_FILE_TEST_EXISTS))
		return refuse(path, "name a file", error);
	text = text_file_read(path, error);
	return text ? schema_parse(path, text, error) : NULL;
}
