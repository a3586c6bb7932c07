// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/heap/jemalloc_folders.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#define PARTS_AFTER_STEM 3

struct jemalloc_folders {
	GHashTable *listings; /* by device and inode; each has arrays of names, by their stem */
};

JemallocFolders *jemalloc_folders_create(void)
{
	JemallocFolders *folders = g_new(JemallocFolders, 1);

	folders->listings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
	return folders;
}

void jemalloc_folders_destroy(JemallocFolders *folders)
{
	g_hash_table_unref(folders->listings);
	g_free(folders);
}

static char *stem_of(const char *name)
{
	const char *end = g_str_has_suffix(name, ".heap") ? name + strlen(name) : NULL;

	for (guint i = 0; end && i < PARTS_AFTER_STEM; i++)
		end = memrchr(name, '.', end - name);
	return end ? g_strndup(name, end - name) : NULL;
}

static GHashTable *list(int fd)
{
	GHashTable *listing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *stem = stem_of(name);
		GPtrArray *names = stem ? g_hash_table_lookup(listing, stem) : NULL;

		if (stem && !names) {
			names = g_ptr_array_new_with_free_func(g_free);
			g_hash_table_insert(listing, g_steal_pointer(&stem), names);
		}
		if (names)
			g_ptr_array_add(names, g_strdup(name));
	}
	return listing;
}

const GPtrArray *jemalloc_folders_find(JemallocFolders *folders, int fd, const char *stem)
{
	g_autofree char *key = NULL;
	struct stat status;

	if (fstat(fd, &status))
		return NULL;
	key = g_strdup_printf("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	if (!g_hash_table_contains(folders->listings, key))
		g_hash_table_insert(folders->listings, g_strdup(key), list(fd));
	return g_hash_table_lookup(g_hash_table_lookup(folders->listings, key), stem);
}
