// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/fleet/presence.h"

#include "daemon/policy/census.h"

#define MAX_NAME_BYTES 255
/* Longer than the pause of the default profiles. */
#define KEPT_SECONDS 1800

GStrv presence_list_configured(const Config *config)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	g_autoptr(Census) census = census_create();

	for (guint i = 0, count = 0; i < config->services->len && count < PRESENCE_MAX_SERVICES; i++) {
		const struct service *service = config->services->pdata[i];
		g_autoptr(GArray) pids = census_find_processes(census, service);

		if (pids->len)
			g_strv_builder_add(names, service->name);
		count += pids->len > 0;
	}
	return g_strv_builder_end(names);
}

static GStrv list_keys(GHashTable *table)
{
	g_autofree void **keys = g_hash_table_get_keys_as_array(table, NULL);

	return g_strdupv((char **)keys);
}

GStrv presence_list_shown(const Profile *batch)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint32 id = 1; id <= intern_count(batch->label_sets); id++) {
		const char *name = profile_label_text(batch, id, LABEL_SERVICE);

		if (*name && strlen(name) <= MAX_NAME_BYTES && g_hash_table_size(names) < PRESENCE_MAX_SERVICES)
			g_hash_table_add(names, (char *)name);
	}
	return list_keys(names);
}

/* By name, the second at which each was last seen. */
Sightings *sightings_create(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void forget_oldest(Sightings *sightings)
{
	void *name, *second, *oldest = NULL;
	gsize oldest_second = G_MAXSIZE;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, sightings);
	while (g_hash_table_iter_next(&iterator, &name, &second)) {
		oldest = GPOINTER_TO_SIZE(second) < oldest_second ? name : oldest;
		oldest_second = MIN(oldest_second, GPOINTER_TO_SIZE(second));
	}
	g_hash_table_remove(sightings, oldest);
}

void sightings_add(Sightings *sightings, char *const *services, guint64 now_ns)
{
	for (; *services; services++) {
		g_hash_table_insert(sightings, g_strdup(*services), GSIZE_TO_POINTER(now_ns / NS_PER_SECOND));
		if (g_hash_table_size(sightings) > PRESENCE_MAX_SERVICES)
			forget_oldest(sightings);
	}
}

static gboolean is_old(void *name G_GNUC_UNUSED, void *second, void *now_ns)
{
	return GPOINTER_TO_SIZE(second) + KEPT_SECONDS < *(guint64 *)now_ns / NS_PER_SECOND;
}

GStrv sightings_list(Sightings *sightings, guint64 now_ns)
{
	g_hash_table_foreach_remove(sightings, is_old, &now_ns);
	return list_keys(sightings);
}
