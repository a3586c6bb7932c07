// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/id_map.h"

#include "lib/table_memory.h"

#define FIRST_CAPACITY 64

void id_map_deinit(IdMap *map)
{
	g_aligned_free(map->slots);
	*map = (IdMap){ 0 };
}

static void grow(IdMap *map)
{
	struct id_slot *old = map->slots;
	gsize old_capacity = map->capacity;

	map->multiplier = map->multiplier ?: (guint64)g_random_int() << 32 | g_random_int() | 1;
	map->capacity = MAX(2 * old_capacity, FIRST_CAPACITY);
	map->slots = table_memory_allocate(map->capacity * sizeof(*map->slots));
	for (gsize i = 0; i < old_capacity; i++)
		if (old[i].value)
			*id_map_slot(map, old[i].key) = old[i];
	g_aligned_free(old);
}

void id_map_set(IdMap *map, guint64 key, guint64 value)
{
	struct id_slot *slot;

	if (2 * map->count >= map->capacity)
		grow(map);
	slot = id_map_slot(map, key);
	map->count += !slot->value;
	*slot = (struct id_slot){ key, value };
}
