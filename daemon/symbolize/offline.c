// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/offline.h"

#include <unistd.h>

#include "daemon/symbolize/index_maker.h"
#include "daemon/symbolize/naming.h"

/* Of the binaries that were not found. */
#define MAX_LISTED 5

static gboolean shares_build_id(const Profile *profile, const struct binary *binary)
{
	for (guint32 id = 1; id <= intern_count(profile->binaries); id++) {
		const struct binary *other = profile_binary(profile, id);

		if (other->build_id == binary->build_id && other->file_id && binary->file_id &&
		    other->file_id != binary->file_id)
			return TRUE;
	}
	return FALSE;
}

/* The file itself, or else another of the same build, such as its debug file. */
static const char *find_binary(const Catalogue *catalogue, const Profile *profile, guint32 id)
{
	const struct binary *binary = profile_binary(profile, id);
	const char *same_build = catalogue_find(catalogue, profile_string(profile, binary->build_id), 0);

	return catalogue_find(catalogue, profile_string(profile, binary->file_id), 0)
		       ?: same_build && !shares_build_id(profile, binary) ? same_build
									  : NULL;
}

static SymbolIndex *index_path(IndexMaker *maker, const char *path, char **problem)
{
	g_autoptr(HeldFile) file = NULL;
	g_autofree char *again = NULL;
	struct identity identity;
	struct stat status;
	int fd = regular_file_open(path, &status);

	if (fd >= 0) {
		file = identity_read(fd, &identity) ? held_file_create(&identity, fd) : NULL;
		close(fd);
	}
	if (!file) {
		*problem = g_strdup_printf("%s cannot be read", path);
		return NULL;
	}
	return index_maker_full(maker, file, problem) ?: index_maker_quick(maker, file, &again);
}

static void list_missing(Profile *profile, SymbolIndex *const *indexes)
{
	g_autofree gboolean *seen = g_new0(gboolean, intern_count(profile->binaries) + 1);
	g_autoptr(GString) text = g_string_new("--symbols has no usable file of the same build as");
	guint count = 0;

	for (guint32 id = 1; id <= intern_count(profile->locations); id++) {
		const struct location *location = profile_location(profile, id);
		const struct binary *binary = profile_binary(profile, location->binary);

		if (location->line || indexes[location->binary] || seen[location->binary] ||
		    (!binary->file_id && !binary->build_id))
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

gboolean offline_name(Profile *profile, const char *const *folders, GError **error)
{
	guint32 count = intern_count(profile->binaries);
	g_autoptr(Catalogue) catalogue = catalogue_create(folders, error);
	g_autoptr(IndexMaker) maker = index_maker_create(catalogue);
	g_autofree SymbolIndex **indexes = g_new0(SymbolIndex *, count + 1);
	KernelSymbols *kernel;

	if (!catalogue)
		return FALSE;

	for (guint32 id = 1; id <= count; id++) {
		const char *path = find_binary(catalogue, profile, id);
		g_autofree char *problem = NULL;

		indexes[id] = path ? index_path(maker, path, &problem) : NULL;
		naming_complain(profile, id, problem);
	}

	kernel = kernel_symbols_create("/proc", "/sys");
	naming_apply(profile, indexes, kernel);
	kernel_symbols_destroy(kernel);
	list_missing(profile, indexes);

	for (guint32 id = 1; id <= count; id++)
		g_clear_pointer(&indexes[id], symbol_index_unref);
	return TRUE;
}
