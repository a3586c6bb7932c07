// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/kernel_modules.h"

#include <string.h>

/* The columns of /proc/modules. */
enum {
	NAME,
	SIZE,
	USERS,
	DEPENDENTS,
	STATE,
	ADDRESS,
	COLUMNS
};

void kernel_binary_read_notes(struct kernel_binary *binary, const char *path)
{
	g_autofree char *notes = NULL;
	gsize size;

	if (g_file_get_contents(path, &notes, &size, NULL))
		identity_find_build_id(&binary->identity, (const guint8 *)notes, size);
}

static const struct kernel_binary *at_same_place(const GArray *modules, const struct kernel_binary *module)
{
	for (guint i = 0; modules && i < modules->len; i++) {
		const struct kernel_binary *other = &g_array_index(modules, struct kernel_binary, i);

		if (other->start == module->start && g_str_equal(other->path, module->path))
			return other;
	}
	return NULL;
}

gboolean kernel_modules_have(const GArray *modules, const struct kernel_binary *module)
{
	const struct kernel_binary *other = at_same_place(modules, module);

	return other && g_str_equal(other->identity.build_id, module->identity.build_id);
}

/* It lies apart from the rest, and is freed once it has run. */
static void add_init_code(GArray *modules, const char *sys, struct kernel_binary module)
{
	g_autofree char *path = g_build_filename(sys, "module", module.name, "sections/.init.text", NULL);
	g_autofree char *address = NULL;
	guint64 size = module.end - module.start;

	if (!g_file_get_contents(path, &address, NULL, NULL))
		return;
	g_snprintf(module.path, sizeof(module.path), "[%s" INIT_PATH_END, module.name);
	module.start = g_ascii_strtoull(address, NULL, 16);
	module.end = module.start + size;
	g_array_append_val(modules, module);
}

static void add_module(GArray *modules, const char *sys, const GArray *unchanged, const char *line)
{
	g_auto(GStrv) columns = g_strsplit(line, " ", -1);
	g_autofree char *notes = NULL;
	struct kernel_binary module = {};
	const struct kernel_binary *known;

	module.start = g_strv_length(columns) < COLUMNS ? 0 : g_ascii_strtoull(columns[ADDRESS], NULL, 16);
	if (!module.start)
		return;
	module.end = module.start + g_ascii_strtoull(columns[SIZE], NULL, 10);
	module.is_in_transit = !g_str_equal(columns[STATE], "Live");
	g_strlcpy(module.name, columns[NAME], sizeof(module.name));
	g_snprintf(module.path, sizeof(module.path), "[%s]", module.name);

	known = at_same_place(unchanged, &module);
	if (known && *known->identity.build_id) {
		module.identity = known->identity;
	} else {
		notes = g_build_filename(sys, "module", module.name, "notes/.note.gnu.build-id", NULL);
		kernel_binary_read_notes(&module, notes);
	}
	g_array_append_val(modules, module);
	if (g_str_equal(columns[STATE], "Loading"))
		add_init_code(modules, sys, module);
}

GArray *kernel_modules_read(const char *proc, const char *sys, const GArray *unchanged)
{
	GArray *modules = g_array_new(FALSE, FALSE, sizeof(struct kernel_binary));
	g_autofree char *path = g_build_filename(proc, "modules", NULL);
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);

	for (char **line = lines; *line; line++)
		add_module(modules, sys, unchanged, *line);
	return modules;
}

const struct kernel_binary *kernel_modules_find(const GArray *modules, guint64 address)
{
	const struct kernel_binary *nearest = NULL;

	for (guint i = 0; i < modules->len; i++) {
		const struct kernel_binary *module = &g_array_index(modules, struct kernel_binary, i);

		if (module->start <= address && (!nearest || module->start > nearest->start))
			nearest = module;
	}
	return nearest && address < nearest->end ? nearest : NULL;
}
