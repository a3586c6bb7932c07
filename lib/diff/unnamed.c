// SPDX-License-Identifier: GPL-2.0
#include "lib/diff/unnamed.h"

#include <string.h>

/* In place of a build's id. */
static const char several[] = "several";

static const char *file_name(const Profile *profile, guint32 binary)
{
	const char *path = profile_string(profile, profile_binary(profile, binary)->path), *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static void add_builds(GHashTable *builds, const Profile *profile)
{
	for (guint32 id = 1; id <= intern_count(profile->binaries); id++) {
		const struct binary *binary = profile_binary(profile, id);
		const char *build = profile_string(profile, binary->build_id ?: binary->file_id);
		const char *known = g_hash_table_lookup(builds, file_name(profile, id));

		if (*build)
			g_hash_table_insert(builds, (void *)file_name(profile, id),
					    (void *)(!known || g_str_equal(known, build) ? build : several));
	}
}

static void join(GHashTable *builds, Profile *profile)
{
	g_autofree guint32 *lines = g_new0(guint32, intern_count(profile->locations) + 1);
	gboolean has_joined = FALSE;

	for (guint32 id = 1; id <= intern_count(profile->locations); id++) {
		const struct location *location = profile_location(profile, id);
		g_autofree char *name = NULL;

		lines[id] = location->line;
		if (location->line || g_hash_table_lookup(builds, file_name(profile, location->binary)) != several)
			continue;
		name = g_strconcat(file_name(profile, location->binary), "+?", NULL);
		lines[id] = profile_add_named_line(profile, name);
		has_joined = TRUE;
	}

	if (!has_joined)
		return;
	profile_set_lines(profile, lines);
	profile_add_notice(profile, "offsets differ between builds, so the unnamed code of a binary that changed is "
				    "one function, NAME+?; symbols would tell its parts apart");
}

void diff_join_unnamed(Profile *const profiles[DIFF_SIDES])
{
	g_autoptr(GHashTable) builds = g_hash_table_new(g_str_hash, g_str_equal);

	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		add_builds(builds, profiles[side]);
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		join(builds, profiles[side]);
}
