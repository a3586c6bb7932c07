// SPDX-License-Identifier: GPL-2.0
/*
 * Below DKMS_TREE, a build that succeeded leaves RELEASE/ARCH/module/kstrobe.ko, perhaps compressed, and removes
 * build/. One that failed leaves build/make.log, whose first line names the kernel.
 */
#include "daemon/doctor/dkms.h"

#include <string.h>

static gboolean has_module(const char *tree, const char *release)
{
	g_autofree char *folder = g_build_filename(tree, release, NULL);
	g_autoptr(GDir) architectures = g_dir_open(folder, 0, NULL);
	const char *architecture;

	while (architectures && (architecture = g_dir_read_name(architectures))) {
		g_autofree char *modules = g_build_filename(folder, architecture, "module", NULL);

		if (g_file_test(modules, G_FILE_TEST_IS_DIR))
			return TRUE;
	}
	return FALSE;
}

static int compare_releases(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static char *list_other_kernels(const char *tree, const char *release)
{
	g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) entries = g_dir_open(tree, 0, NULL);
	const char *name;

	while (entries && (name = g_dir_read_name(entries)))
		if (g_ascii_isdigit(*name) && !g_str_equal(name, release) && has_module(tree, name))
			g_ptr_array_add(others, g_strdup(name));
	if (!others->len)
		return NULL;

	g_ptr_array_sort(others, compare_releases);
	g_ptr_array_add(others, NULL);
	return g_strjoinv(", ", (char **)others->pdata);
}

static char *read_failure_log(const char *root, const char *release)
{
	g_autofree char *path = g_build_filename(root, DKMS_MAKE_LOG, NULL);
	g_autofree char *mention = g_strdup_printf(" for kernel %s (", release);
	g_autofree char *log = NULL;

	if (!g_file_get_contents(path, &log, NULL, NULL) || !g_strstr_len(log, (gssize)strcspn(log, "\n"), mention))
		return NULL;
	return g_utf8_make_valid(log, -1);
}

struct dkms *dkms_read(const char *root, const char *release)
{
	g_autofree char *tree = g_build_filename(root, DKMS_TREE, NULL);
	struct dkms *dkms = g_new0(struct dkms, 1);

	dkms->built = has_module(tree, release);
	dkms->other_kernels = list_other_kernels(tree, release);
	dkms->failure_log = dkms->built ? NULL : read_failure_log(root, release);
	return dkms;
}

void dkms_destroy(struct dkms *dkms)
{
	g_free(dkms->other_kernels);
	g_free(dkms->failure_log);
	g_free(dkms);
}
