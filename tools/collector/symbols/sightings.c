// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/sightings.h"

#define MAX_WAITING 4096
/* Of one build id. Two are enough to show that it is shared. */
#define MAX_OF_BUILD 64

struct sightings {
	Builds *builds;
	gint64 keep_ms;
	GMutex writing;	     /* is taken first */
	GMutex lock;	     /* guards the table */
	GHashTable *waiting; /* by both ids */
};

static void destroy_sighting(void *data)
{
	g_free(((struct sighting *)data)->path);
	g_free(data);
}

static GHashTable *create_table(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_sighting);
}

Sightings *sightings_create(Builds *builds, gint64 keep_ms)
{
	Sightings *sightings = g_new(Sightings, 1);

	*sightings = (Sightings){ .builds = builds, .keep_ms = keep_ms, .waiting = create_table() };
	g_mutex_init(&sightings->writing);
	g_mutex_init(&sightings->lock);
	return sightings;
}

void sightings_destroy(Sightings *sightings)
{
	g_hash_table_unref(sightings->waiting);
	g_mutex_clear(&sightings->writing);
	g_mutex_clear(&sightings->lock);
	g_free(sightings);
}

void sightings_add(Sightings *sightings, const Build *build, const struct identity *identity, const char *path)
{
	const struct sighting *last = build_find_sighting(build, identity->file_id);
	g_autoptr(GMutexLocker) locker = NULL;
	struct sighting sighting = { *identity, NULL, store_now_ms() };

	if (last ? sighting.time_ms - last->time_ms < MIN(MS_PER_DAY, sightings->keep_ms / 2)
		 : build->sightings->len >= MAX_OF_BUILD)
		return;
	locker = g_mutex_locker_new(&sightings->lock);
	if (g_hash_table_size(sightings->waiting) >= MAX_WAITING)
		return;
	sighting.path = build_copy_name(path);
	g_hash_table_insert(sightings->waiting, g_strjoin("/", identity->build_id, identity->file_id, NULL),
			    g_memdup2(&sighting, sizeof(sighting)));
}

/* Those that a failure loses are added again with their next use. */
gboolean sightings_write(Sightings *sightings, GError **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sightings->writing);
	g_autoptr(GHashTable) taken = NULL;
	GHashTableIter all;
	void *sighting;

	g_mutex_lock(&sightings->lock);
	taken = sightings->waiting;
	sightings->waiting = create_table();
	g_mutex_unlock(&sightings->lock);

	g_hash_table_iter_init(&all, taken);
	while (g_hash_table_iter_next(&all, NULL, &sighting))
		if (!builds_put_sighting(sightings->builds, sighting, store_now_ms() + sightings->keep_ms, error))
			return FALSE;
	return TRUE;
}
