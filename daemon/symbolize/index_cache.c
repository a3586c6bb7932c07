// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/index_cache.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "daemon/symbolize/identity.h"
#include "daemon/symbolize/regular_file.h"

/* Raise it when the indexer would give the same binary other names. Hosts then index anew. */
#define REVISION "1"

#define ROOT_FOLDER "/var/cache/kstrobe"
/* Files of other names are not ours to remove. An unfinished one has a further suffix. */
#define OWN_NAMES "^[0-9a-f]{32}\\.(index|trail)(\\.\\w{6})?$"
/* The folder is listed at a process's first store, and then whenever this part of either limit has been added. */
#define TRIM_FRACTION 16

struct cached_file {
	char *path;
	gint64 used, size;
};

static char *cache_folder(void)
{
	const char *chosen = g_getenv("KSTROBE_SYMBOL_CACHE");

	if (chosen && *chosen)
		return g_strdup(chosen);
	return geteuid() ? g_build_filename(g_get_user_cache_dir(), "kstrobe", "symbols", NULL) : g_strdup(ROOT_FOLDER);
}

static char *path_of(const char *file_id, const char *suffix)
{
	g_autofree char *folder = cache_folder();

	return g_strdup_printf("%s/%s.%s", folder, file_id, suffix);
}

/* A trail is a row of strings, each with its NUL: the setting, then paths and their stamps in turn. */
static void append_string(GString *trail, const char *text)
{
	g_string_append_len(trail, text, (gssize)strlen(text) + 1);
}

GString *index_trail_create(const char *setting)
{
	GString *trail = g_string_new(NULL);

	append_string(trail, setting);
	return trail;
}

static void append_stamp(GString *trail, int root, const char *path)
{
	struct stat status;
	int handle = regular_file_find(root, path, &status);

	if (handle < 0)
		return;
	close(handle);
	g_string_append_printf(trail, "%ju %jd %jd.%ld;", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
			       (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

void index_trail_add(GString *trail, int root, const char *path)
{
	append_string(trail, path);
	append_stamp(trail, AT_FDCWD, path);
	if (root >= 0)
		append_stamp(trail, root, path);
	g_string_append_c(trail, '\0');
}

static gboolean trail_still_holds(const char *old, gsize size, const char *setting, int root)
{
	g_autoptr(GString) now = index_trail_create(setting);

	while (now->len < size && !memcmp(now->str, old, now->len))
		index_trail_add(now, root, old + now->len);
	return now->len == size && !memcmp(now->str, old, size);
}

/* Whoever could write it could make it shrink under our mapping. @content gets its hash. */
static SymbolIndex *map_own_file(const char *path, struct identity *content)
{
	struct stat status;
	int fd = regular_file_open(path, &status);
	SymbolIndex *index = NULL;

	if (fd < 0)
		return NULL;
	if (status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) && identity_read(fd, content))
		index = symbol_index_map(fd);
	close(fd);
	return index;
}

/* Of a trail's file. The index's hash ties the two together, and shows damage. */
static char *heading_of(const struct identity *content)
{
	return g_strconcat(REVISION " ", content->file_id, NULL);
}

SymbolIndex *index_cache_load(const char *file_id, const char *setting, int root)
{
	g_autofree char *path = path_of(file_id, "index"), *trail_path = path_of(file_id, "trail"), *trail = NULL;
	struct identity content;
	g_autoptr(SymbolIndex) index = map_own_file(path, &content);
	g_autofree char *heading = index ? heading_of(&content) : NULL;
	gsize size, skip = index ? strlen(heading) + 1 : 0;

	if (!index || !g_file_get_contents(trail_path, &trail, &size, NULL) || size < skip ||
	    memcmp(trail, heading, skip) != 0)
		return NULL;
	if (!(symbol_index_header(index)->flags & INDEX_WHOLE) &&
	    !trail_still_holds(trail + skip, size - skip, setting, root))
		return NULL;

	utimensat(AT_FDCWD, path, NULL, 0);
	utimensat(AT_FDCWD, trail_path, NULL, 0);
	return g_steal_pointer(&index);
}

static int compare_newest_first(const void *left, const void *right)
{
	const struct cached_file *a = left, *b = right;

	return (a->used < b->used) - (a->used > b->used);
}

static void trim(const char *folder, gint64 room_bytes, guint room_files)
{
	g_autoptr(GRegex) own = g_regex_new(OWN_NAMES, G_REGEX_RAW, 0, NULL);
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct cached_file));
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	struct stat status;

	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (g_regex_match(own, name, 0, NULL) && !lstat(path, &status)) {
			struct cached_file file = { g_steal_pointer(&path), status.st_mtime, status.st_size };

			g_array_append_val(files, file);
		}
	}

	g_array_sort(files, compare_newest_first);
	for (guint i = 0; i < files->len; i++) {
		const struct cached_file *file = &g_array_index(files, struct cached_file, i);

		room_bytes -= file->size;
		if (room_bytes < 0 || i >= room_files)
			unlink(file->path);
		g_free(file->path);
	}
}

static void make_room(const char *folder, gint64 bytes)
{
	static GMutex lock;
	static gint64 spare_bytes, spare_files;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	spare_bytes -= bytes;
	spare_files -= 2;
	if (spare_bytes >= 0 && spare_files >= 0)
		return;
	spare_bytes = INDEX_CACHE_MAX_BYTES / TRIM_FRACTION;
	spare_files = INDEX_CACHE_MAX_FILES / TRIM_FRACTION;
	trim(folder, INDEX_CACHE_MAX_BYTES - spare_bytes - bytes, INDEX_CACHE_MAX_FILES - spare_files - 2);
}

static gboolean replace_file(const char *path, const void *data, gsize size)
{
	return g_file_set_contents_full(path, data, (gssize)size,
					G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, NULL);
}

SymbolIndex *index_cache_store(const char *file_id, const SymbolIndex *index, const GString *trail)
{
	g_autofree char *folder = cache_folder();
	g_autofree char *path = path_of(file_id, "index"), *trail_path = path_of(file_id, "trail");
	g_autoptr(GString) record = g_string_new(NULL);
	g_autoptr(SymbolIndex) stored = NULL;
	g_autofree char *heading = NULL;
	struct identity content;
	gsize size;
	const void *data = g_bytes_get_data(symbol_index_bytes(index), &size);

	if (g_mkdir_with_parents(folder, 0700))
		return NULL;
	make_room(folder, (gint64)(size + trail->len));
	stored = replace_file(path, data, size) ? map_own_file(path, &content) : NULL;
	/* Another process may have been quicker, with an index made from less. */
	if (!stored || !g_bytes_equal(symbol_index_bytes(stored), symbol_index_bytes(index)))
		return NULL;

	heading = heading_of(&content);
	append_string(record, heading);
	g_string_append_len(record, trail->str, (gssize)trail->len);
	replace_file(trail_path, record->str, record->len);
	symbol_index_rest(stored);
	return g_steal_pointer(&stored);
}
