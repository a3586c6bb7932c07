// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/catalogue.h"

#include <elf.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

#include "daemon/symbolize/regular_file.h"
#include "lib/error.h"

struct listed_file {
	const char *path;
	off_t size;
};

struct catalogue {
	GHashTable *files; /* key -> array of struct listed_file */
	GStringChunk *texts;
};

static void list_under(Catalogue *catalogue, const char *key, struct listed_file file)
{
	GArray *files = g_hash_table_lookup(catalogue->files, key);

	if (!*key)
		return;
	if (!files) {
		files = g_array_new(FALSE, FALSE, sizeof(file));
		g_hash_table_insert(catalogue->files, g_string_chunk_insert(catalogue->texts, key), files);
	}
	g_array_append_val(files, file);
}

static void add_file(Catalogue *catalogue, const char *path)
{
	struct identity identity;
	struct stat status;
	char magic[SELFMAG];
	int fd = regular_file_open(path, &status);

	if (fd < 0)
		return;
	if (pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG) &&
	    identity_read(fd, &identity)) {
		struct listed_file file = { g_string_chunk_insert(catalogue->texts, path), status.st_size };

		list_under(catalogue, identity.file_id, file);
		list_under(catalogue, identity.build_id, file);
		list_under(catalogue, basename(path), file);
	}
	close(fd);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static gboolean list_folder(GPtrArray *paths, const char *folder, guint max_files, GError **error)
{
	char *roots[] = { (char *)folder, NULL };
	FTS *walk = access(folder, R_OK) ? NULL
					 : fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);

	if (!walk)
		return error_errno(error, "cannot look for symbols in %s", folder);
	for (const FTSENT *entry; paths->len <= max_files && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			g_ptr_array_add(paths, g_strdup(entry->fts_path));
	fts_close(walk);
	return paths->len <= max_files ||
	       error_failed(error, "with %s, there are over %u files to look for symbols in; name smaller folders",
			    folder, max_files);
}

static int compare_largest_first(const void *left, const void *right)
{
	const struct listed_file *a = left, *b = right;

	return (a->size < b->size) - (a->size > b->size);
}

static void sort_files(void *key G_GNUC_UNUSED, void *files, void *unused G_GNUC_UNUSED)
{
	g_array_sort(files, compare_largest_first);
}

Catalogue *catalogue_create(const char *const *folders, guint max_files, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(Catalogue) catalogue = g_new(Catalogue, 1);

	catalogue->files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	catalogue->texts = g_string_chunk_new(4096);
	for (; *folders; folders++)
		if (!list_folder(paths, *folders, max_files, error))
			return NULL;

	for (guint i = 0; i < paths->len; i++)
		add_file(catalogue, paths->pdata[i]);
	g_hash_table_foreach(catalogue->files, sort_files, NULL);
	return g_steal_pointer(&catalogue);
}

void catalogue_destroy(Catalogue *catalogue)
{
	g_hash_table_unref(catalogue->files);
	g_string_chunk_free(catalogue->texts);
	g_free(catalogue);
}

const char *catalogue_find(const Catalogue *catalogue, const char *key, guint nth)
{
	const GArray *files = g_hash_table_lookup(catalogue->files, key);

	return files && nth < files->len ? g_array_index(files, struct listed_file, nth).path : NULL;
}
