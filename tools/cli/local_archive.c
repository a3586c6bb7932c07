// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/local_archive.h"

#include "daemon/annotate/local_materials.h"
#include "daemon/symbolize/offline.h"
#include "lib/error.h"
#include "lib/http.h"
#include "lib/schema/schema.h"
#include "tools/cli/presenter_flags.h"
#include "tools/cli/spool_query.h"

#define READS_AT_ONCE 4

static Profile *read_chosen_files(const LocalArchive *local, const struct demand *demand, GError **error)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	guint count = g_strv_length(local->paths);

	for (char *const *text = demand->files; text && *text; text++) {
		guint64 number;

		if (!g_ascii_string_to_unsigned(*text, 10, 1, count, &number, NULL)) {
			error_usage(error, "a file is named by its number, from 1 to %u, not '%s'", count, *text);
			return NULL;
		}
		if (!g_ptr_array_find(chosen, local->paths[number - 1], NULL))
			g_ptr_array_add(chosen, local->paths[number - 1]);
	}
	return selection_read_range(demand->selection,
				    (const char *const *)(chosen->len ? (char **)chosen->pdata : local->paths),
				    demand->range, error);
}

static Profile *read_local(const Archive *archive, const struct demand *demand, GError **error)
{
	const LocalArchive *local = archive->owner;
	g_autoptr(Turn) turn = turnstile_enter(local->reading);
	g_autoptr(Profile) profile = NULL;
	g_autoptr(GError) fault = NULL;

	/* Offsets of time count from the earliest batch, as they do in the commands. */
	demand->selection->windows.start_unix_ns = 0;
	if (local->paths)
		profile = read_chosen_files(local, demand, &fault);
	else
		profile = spool_query(local->folder, local->socket, demand->selection, demand->range,
				      *demand->wish->run ? demand->wish->run : NULL, &fault);

	if (profile && local->paths)
		offline_name_by_paths(profile);

	if (g_error_matches(fault, KSTROBE_ERROR, KSTROBE_ERROR_NO_BATCH))
		http_fail(error, 404, "%s", fault->message);
	else if (fault)
		g_propagate_error(error, g_steal_pointer(&fault));
	else if (!local->symbols || presenter_name_from(profile, local->symbols, error))
		return g_steal_pointer(&profile);
	return NULL;
}

static Materials *open_materials(const Archive *archive, GError **error)
{
	const LocalArchive *local = archive->owner;

	return local_materials_create(&(struct local_places){ local->symbols, local->sources, FALSE, local->downloads },
				      error);
}

static gboolean check_files(const LocalArchive *local, GError **error)
{
	g_autoptr(Profile) profile = NULL;

	if (local->folder || local->socket)
		return error_usage(error, "--dir and --socket are for this host's spool, and do not go with files");
	for (char **path = local->paths; *path; path++)
		if (file_can_be_read_once(*path))
			return error_usage(error, "'%s' cannot be read again for each query; save it to a file", *path);

	profile = read_files((const char *const *)local->paths, error);
	return profile && (!local->symbols || presenter_name_from(profile, local->symbols, error));
}

gboolean local_archive_prepare(LocalArchive *local, GError **error)
{
	local->reading = turnstile_create(READS_AT_ONCE);
	local->downloads = downloads_create(g_getenv("DEBUGINFOD_URLS"));
	local->schemas = g_ptr_array_new_with_free_func((GDestroyNotify)schema_destroy);
	local->archive = (Archive){ .kind = local->paths ? ARCHIVE_FILES : ARCHIVE_HOST,
				    .file_names = (const char *const *)local->paths,
				    .schemas = local->schemas,
				    .annotating = turnstile_create(ARCHIVE_ANNOTATIONS),
				    .owner = local,
				    .read = read_local,
				    .open_materials = open_materials };

	for (char **name = local->schema_names; name && *name; name++) {
		Schema *schema = schema_load(*name, NULL, error);

		if (!schema)
			return FALSE;
		g_ptr_array_add(local->schemas, schema);
	}
	return source_file_check_folders("--source-dir", local->sources, error) &&
	       (!local->paths || check_files(local, error));
}

void local_archive_deinit(LocalArchive *local)
{
	g_strfreev(local->paths);
	g_strfreev(local->symbols);
	g_strfreev(local->sources);
	g_strfreev(local->schema_names);
	g_free(local->folder);
	g_free(local->socket);
	g_clear_pointer(&local->schemas, g_ptr_array_unref);
	g_clear_pointer(&local->reading, turnstile_destroy);
	g_clear_pointer(&local->archive.annotating, turnstile_destroy);
	g_clear_pointer(&local->downloads, downloads_destroy);
}
