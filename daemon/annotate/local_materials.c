// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/local_materials.h"

#include "daemon/symbolize/offline.h"
#include "lib/error.h"

struct local_materials {
	Materials materials;
	struct local_places places;
	Offline *offline;
};

static struct local_materials *local_of(Materials *materials)
{
	return (struct local_materials *)materials;
}

static void destroy(Materials *materials)
{
	offline_destroy(local_of(materials)->offline);
	g_free(materials);
}

static void name(Materials *materials, Profile *profile, const gboolean *wanted)
{
	for (guint32 id = 1; id <= intern_count(profile->binaries); id++)
		if (wanted[id])
			offline_index(local_of(materials)->offline, profile, id);
	offline_name(local_of(materials)->offline, profile);
}

static int open_code(Materials *materials, Profile *profile, guint32 binary, struct code_indexes *indexes,
		     GError **error)
{
	Offline *offline = local_of(materials)->offline;
	int fd;

	*indexes = (struct code_indexes){ .best = offline_index(offline, profile, binary) };
	fd = indexes->best ? offline_open(offline, profile, binary) : -1;
	if (fd < 0)
		error_failed(error, "the build that was sampled is not here; --symbols names a folder that has it");
	return fd;
}

static gboolean read_source(Materials *materials, const Profile *profile, guint32 binary, const char *path,
			    SourceFile *file, GError **error)
{
	const struct local_places *places = &local_of(materials)->places;
	const char *build_id = profile_string(profile, profile_binary(profile, binary)->build_id);

	if (!source_file_find(places->sources, path, file, error) ||
	    (!file->text && places->follows_paths && !source_file_follow(path, file, error)) ||
	    (!file->text && places->downloads && !downloads_source(places->downloads, build_id, path, file, error)))
		return FALSE;
	return file->text || error_failed(error, "it is not %s; --source-dir names a folder that has it",
					  places->follows_paths ? "here" : "in a source folder");
}

Materials *local_materials_create(const struct local_places *places, GError **error)
{
	struct local_materials local = { { destroy, name, open_code, read_source },
					 *places,
					 offline_create((const char *const *)places->symbols, TRUE, error) };

	return local.offline ? g_memdup2(&local, sizeof(local)) : NULL;
}
