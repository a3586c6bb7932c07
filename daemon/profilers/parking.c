// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/parking.h"

#include <string.h>

#define MAX_PARKED_BYTES ((gsize)32 << 20)

struct group {
	struct parking_key key;
	GPtrArray *observations;
	guint64 since_ns;
	gsize bytes;
	GList link;
};

struct parking {
	guint64 patience_ns;
	parking_overflow overflow;
	void *data;
	GTree *groups; /* a tree, since programs choose some keys */
	GQueue by_age;
	gsize bytes;
};

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct parking_key));
}

Parking *parking_create(guint64 patience_ns, parking_overflow overflow, void *data)
{
	Parking *parking = g_new(Parking, 1);

	*parking = (Parking){ patience_ns, overflow, data, g_tree_new(compare_keys), G_QUEUE_INIT, 0 };
	return parking;
}

static GPtrArray *take_group(Parking *parking, struct group *group)
{
	GPtrArray *observations = group->observations;

	g_tree_remove(parking->groups, &group->key);
	g_queue_unlink(&parking->by_age, &group->link);
	parking->bytes -= group->bytes;
	g_free(group);
	return observations;
}

void parking_destroy(Parking *parking)
{
	while (parking->by_age.length)
		g_ptr_array_unref(take_group(parking, g_queue_peek_head(&parking->by_age)));
	g_tree_unref(parking->groups);
	g_free(parking);
}

static void give_up_oldest(Parking *parking)
{
	g_autoptr(GPtrArray) observations = take_group(parking, g_queue_peek_head(&parking->by_age));

	parking->overflow(parking->data, observations);
}

void parking_add(Parking *parking, struct parking_key key, const Observation *observation)
{
	struct group *group = g_tree_lookup(parking->groups, &key);
	Observation *kept = observation_keep(observation);

	if (!group) {
		group = g_new(struct group, 1);
		*group = (struct group){ key, g_ptr_array_new_with_free_func((GDestroyNotify)observation_free),
					 observation->sample->record.time_ns, 0, (GList){ .data = group } };
		g_tree_insert(parking->groups, &group->key, group);
		g_queue_push_tail_link(&parking->by_age, &group->link);
	}
	g_ptr_array_add(group->observations, kept);
	group->bytes += observation_bytes(kept);
	parking->bytes += observation_bytes(kept);

	while (parking->bytes > MAX_PARKED_BYTES)
		give_up_oldest(parking);
}

GPtrArray *parking_take(Parking *parking, struct parking_key key)
{
	struct group *group = g_tree_lookup(parking->groups, &key);

	return group ? take_group(parking, group) : NULL;
}

void parking_expire(Parking *parking, guint64 now_ns)
{
	const struct group *oldest;

	while ((oldest = g_queue_peek_head(&parking->by_age)) && oldest->since_ns + parking->patience_ns < now_ns)
		give_up_oldest(parking);
}
