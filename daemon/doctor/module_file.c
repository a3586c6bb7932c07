// SPDX-License-Identifier: GPL-2.0
#include "daemon/doctor/module_file.h"

#include <libkmod.h>
#include <string.h>

#include "lib/late_library.h"

static char *field(struct kmod_list *fields, const char *key)
{
	for (struct kmod_list *entry = fields; entry; entry = KMOD(list_next)(fields, entry))
		if (g_str_equal(KMOD(module_info_get_key)(entry), key) && *KMOD(module_info_get_value)(entry))
			return g_utf8_make_valid(KMOD(module_info_get_value)(entry), -1);
	return NULL;
}

static struct module_file *describe(struct kmod_module *module, const char *root)
{
	const char *path = KMOD(module_get_path)(module);
	struct kmod_list *fields = NULL;
	struct module_file *file;

	if (!path || !g_file_test(path, G_FILE_TEST_EXISTS))
		return NULL;

	file = g_new0(struct module_file, 1);
	file->path = g_build_filename("/", g_str_has_prefix(path, root) ? path + strlen(root) : path, NULL);
	if (KMOD(module_get_info)(module, &fields) < 0)
		return file;

	file->version = field(fields, "version");
	file->srcversion = field(fields, "srcversion");
	file->signer = field(fields, "signer");
	file->serial = field(fields, "sig_key");
	file->release = field(fields, "vermagic");
	if (file->release)
		g_strdelimit(file->release, " ", '\0');

	KMOD(module_info_free_list)(fields);
	return file;
}

struct module_file *module_file_find(const char *root, const char *release)
{
	g_autofree char *folder = g_build_filename(root, "lib/modules", release, NULL);
	const char *const no_configuration[] = { NULL };
	struct kmod_ctx *context = KMOD(new)(folder, no_configuration);
	struct module_file *file = NULL;
	struct kmod_module *module;

	if (!context)
		return NULL;

	KMOD(set_log_priority)(context, 0);
	if (!KMOD(module_new_from_name)(context, "kstrobe", &module)) {
		file = describe(module, root);
		KMOD(module_unref)(module);
	}
	KMOD(unref)(context);
	return file;
}

void module_file_destroy(struct module_file *file)
{
	g_free(file->path);
	g_free(file->version);
	g_free(file->srcversion);
	g_free(file->release);
	g_free(file->signer);
	g_free(file->serial);
	g_free(file);
}
