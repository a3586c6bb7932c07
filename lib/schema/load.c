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

Schema *schema_load(const char *name, const char *folder, GError **error)
{
	g_autofree char *path =
		folder && !g_path_is_absolute(name) ? g_build_filename(folder, name, NULL) : g_strdup(name);
	g_autoptr(GString) names = g_string_new(NULL);
	g_autofree char *text = NULL;

	for (gsize i = 0; i < G_N_ELEMENTS(shipped); i++) {
		if (!g_ascii_strcasecmp(name, shipped[i].name))
			return schema_parse(shipped[i].name, (const char *)shipped[i].text, error);
		g_string_append_printf(names, "%s%s", i ? ", " : "", shipped[i].name);
	}

	if (!g_str_equal(name, "-") && !g_file_test(path, G_FILE_TEST_EXISTS)) {
		error_usage(error, "there is no schema %s; name a file, or one of %s", path, names->str);
		return NULL;
	}
	text = text_file_read(path, error);
	return text ? schema_parse(path, text, error) : NULL;
}
