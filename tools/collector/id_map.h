/* SPDX-License-Identifier: GPL-2.0 */
/* A table from numbers of 64 bits to others, for work that is done for each sample. It has no lock. */
#pragma once

#include <glib.h>

struct id_slot {
	guint64 key, value; /* the value is 0 in a free slot */
};

/* It begins as zeros. */
typedef struct id_map {
	struct id_slot *slots;
	gsize count, capacity;
	guint64 multiplier; /* odd and random, so that no sender can choose keys that collide */
} IdMap;

/* Leaves it as zeros. */
void id_map_deinit(IdMap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IdMap, id_map_deinit)

/* @value is not 0. */
void id_map_set(IdMap *map, guint64 key, guint64 value);

static inline gsize id_map_home(const IdMap *map, guint64 key)
{
	return key * map->multiplier >> __builtin_clzll(map->capacity - 1);
}

/*
 * For a key that will be asked for soon: a large table is mostly outside the CPU's caches. GCC drops the calls of a
 * function that does nothing but prefetch, unless it has inlined them first.
 */
static inline __attribute__((always_inline)) void id_map_prefetch(const IdMap *map, guint64 key)
{
	if (map->capacity)
		__builtin_prefetch(&map->slots[id_map_home(map, key)]);
}

static inline struct id_slot *id_map_slot(const IdMap *map, guint64 key)
{
	gsize mask = map->capacity - 1, i = id_map_home(map, key);

	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & mask;
	return &map->slots[i];
}

/* 0 if it has no such key. */
static inline guint64 id_map_get(const IdMap *map, guint64 key)
{
	return map->capacity ? id_map_slot(map, key)->value : 0;
}

/* The place, from 1, of @key among @keys, of guint64, to which it is added if it is new. @places has them by key. */
static inline guint64 id_map_place(IdMap *places, GArray *keys, guint64 key)
{
	guint64 place = id_map_get(places, key);

	if (!place)
		id_map_set(places, key, place = g_array_append_val(keys, key)->len);
	return place;
}
