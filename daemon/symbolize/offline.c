// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/offline.h"

#include <unistd.h>

#include "daemon/symbolize/index_maker.h"
#include "daemon/symbolize/naming.h"
#include "lib/read/jemalloc.h"

/* Of the binaries that were not found. */
#define MAX_LISTED 5
/* Of the files in all folders. */
#define MAX_SEARCHED 2000000

struct offline {
	Catalogue *catalogue; /* NULL without folders */
	gboolean tries_paths;
	IndexMaker *maker;
	KernelSymbols *kernel;
	GHashTable *indexes; /* by key_of(); NULL where there is none to be had */
};

static void drop_index(void *index)
{
	if (index)
		symbol_index_unref(index);
}

Offline *offline_create(const char *const *folders, gboolean tries_paths, GError **error)
{
	Catalogue *catalogue = folders ? catalogue_create(folders, MAX_SEARCHED, error) : NULL;
	Offline *offline;

	if (folders && !catalogue)
		return NULL;
	offline = g_new(Offline, 1);
	*offline = (Offline){ catalogue, tries_paths, index_maker_create(catalogue),
			      kernel_symbols_create("/proc", "/sys"),
			      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, drop_index) };
	return offline;
}

void offline_destroy(Offline *offline)
{
	g_hash_table_unref(offline->indexes);
	kernel_symbols_destroy(offline->kernel);
	index_maker_destroy(offline->maker);
	g_clear_pointer(&offline->catalogue, catalogue_destroy);
	g_free(offline);
}

/* @key is its file id or its build id. Files in /proc that a read would change have no size. */
static int open_if_it_has(const char *path, const char *key, struct identity *identity)
{
	struct stat status;
	int fd = path && *key ? regular_file_open(path, &status) : -1;

	if (fd < 0 || (status.st_size && identity_read(fd, identity) &&
		       (g_str_equal(identity->file_id, key) || g_str_equal(identity->build_id, key) ||
			g_str_equal(key, FILE_ID_AT_PATH))))
		return fd;
	close(fd);
	return -1;
}

static const char *find_listed(const Offline *offline, const char *key)
{
	return offline->catalogue ? catalogue_find(offline->catalogue, key, 0) : NULL;
}

/* The kernel is not a file, so its build id is all that tells it. */
static int open_exactly(const Offline *offline, const Profile *profile, guint32 id, struct identity *identity)
{
	const struct binary *binary = profile_binary(profile, id);
	const char *key = profile_string(profile, binary->file_id ?: binary->build_id);
	int fd = open_if_it_has(find_listed(offline, key), key, identity);

	return fd < 0 && offline->tries_paths ? open_if_it_has(profile_string(profile, binary->path), key, identity)
					      : fd;
}

int offline_open(const Offline *offline, const Profile *profile, guint32 binary)
{
	struct identity identity;

	return open_exactly(offline, profile, binary, &identity);
}

static gboolean shares_build_id(const Profile *profile, const struct binary *binary)
{
	for (guint32 id = 1; id <= intern_count(profile->binaries); id++) {
		const struct binary *other = profile_binary(profile, id);

		if (other->build_id == binary->build_id && other->file_id && other->file_id != binary->file_id)
			return TRUE;
	}
	return FALSE;
}

/* The file itself, or else another of the same build, such as its debug file. */
static HeldFile *hold_binary(const Offline *offline, const Profile *profile, guint32 id)
{
	const struct binary *binary = profile_binary(profile, id);
	const char *build_id = profile_string(profile, binary->build_id);
	struct identity identity;
	int fd = open_exactly(offline, profile, id, &identity);
	HeldFile *file;

	if (fd < 0 && find_listed(offline, build_id) && !shares_build_id(profile, binary))
		fd = open_if_it_has(find_listed(offline, build_id), build_id, &identity);
	if (fd < 0)
		return NULL;
	file = held_file_create(&identity, fd);
	close(fd);
	return file;
}

static char *key_of(const Profile *profile, guint32 id)
{
	const struct binary *binary = profile_binary(profile, id);

	return g_strjoin(" ", profile_string(profile, binary->file_id), profile_string(profile, binary->build_id),
			 profile_string(profile, binary->path), NULL);
}

static SymbolIndex *find_index(const Offline *offline, const Profile *profile, guint32 binary)
{
	g_autofree char *key = key_of(profile, binary);

	return g_hash_table_lookup(offline->indexes, key);
}

const SymbolIndex *offline_index(Offline *offline, Profile *profile, guint32 binary)
{
	g_autofree char *key = key_of(profile, binary), *problem = NULL, *again = NULL;
	g_autoptr(HeldFile) file = NULL;
	void *index = NULL;

	if (g_hash_table_lookup_extended(offline->indexes, key, NULL, &index))
		return index;

	/* A module's file gives the places of its other code. */
	if (!g_str_has_suffix(profile_string(profile, profile_binary(profile, binary)->path), INIT_PATH_END))
		file = hold_binary(offline, profile, binary);
	if (file)
		index = index_maker_full(offline->maker, file, &problem)
				?: index_maker_quick(offline->maker, file, &again);
	naming_complain(profile, binary, problem);
	g_hash_table_insert(offline->indexes, g_steal_pointer(&key), index);
	return index;
}

void offline_index_all(Offline *offline, Profile *profile)
{
	for (guint32 id = 1; id <= intern_count(profile->binaries); id++)
		offline_index(offline, profile, id);
}

void offline_name(Offline *offline, Profile *profile)
{
	guint32 count = intern_count(profile->binaries);
	g_autofree SymbolIndex **indexes = g_new0(SymbolIndex *, count + 1);

	for (guint32 id = 1; id <= count; id++)
		indexes[id] = find_index(offline, profile, id);
	naming_apply(profile, indexes, offline->kernel);
}

void offline_name_by_paths(Profile *profile)
{
	guint32 mark = profile_find_string(profile, FILE_ID_AT_PATH);
	g_autoptr(Offline) offline = mark ? offline_create(NULL, TRUE, NULL) : NULL;

	if (!offline)
		return;
	for (guint32 id = 1; id <= intern_count(profile->binaries); id++)
		if (profile_binary(profile, id)->file_id == mark)
			offline_index(offline, profile, id);
	offline_name(offline, profile);
}

void offline_list_missing(const Offline *offline, Profile *profile)
{
	g_autofree gboolean *seen = g_new0(gboolean, intern_count(profile->binaries) + 1);
	g_autoptr(GString) text = g_string_new("--symbols has no usable file of the same build as");
	guint count = 0;

	for (guint32 id = 1; id <= intern_count(profile->locations); id++) {
		const struct location *location = profile_location(profile, id);
		const struct binary *binary = profile_binary(profile, location->binary);

		if (location->line || seen[location->binary] || (!binary->file_id && !binary->build_id) ||
		    find_index(offline, profile, location->binary))
			continue;
		seen[location->binary] = TRUE;
		if (count++ < MAX_LISTED)
			g_string_append_printf(text, "%s %s", count > 1 ? "," : "",
					       profile_string(profile, binary->path));
	}
	if (count > MAX_LISTED)
		g_string_append_printf(text, " and %u more", count - MAX_LISTED);
	if (count)
		profile_add_notice(profile, text->str);
}
