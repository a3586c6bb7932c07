// SPDX-License-Identifier: GPL-2.0
/*
 * Linear probing over slots that hold a hash and an id, so that a probe reads a key only when it very likely matches,
 * and growing reads none. The keys lie in chunks that never move.
 */
#include "lib/intern.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/table_memory.h"

#define FIRST_CAPACITY	    16
#define FIRST_CHUNK_BYTES   512
#define MAX_CHUNK_BYTES	    (1 << 20)
#define MAX_SHORT_KEY_BYTES 128
#define FOLD_BYTES	    ((gsize)16)

struct slot {
	guint32 hash;
	guint32 id; /* 0 in a free slot */
};

struct key {
	gsize size;
	guint64 bytes[];
};

struct intern {
	struct slot *slots;
	guint32 slot_mask;
	guint32 count;
	guint64 secret;	   /* of the hash, so that no input can choose keys that collide */
	guint32 capacity;  /* of keys; there are twice as many slots */
	struct key **keys; /* by id - 1 */

	GSList *chunks;
	guint8 *spare; /* the unused end of the newest chunk */
	gsize spare_bytes;
	gsize chunk_bytes;

	struct slot only_slot; /* of an empty table, which spares lookups a special case */
};

Intern *intern_create(void)
{
	Intern *table = g_new0(Intern, 1);

	table->slots = &table->only_slot;
	table->secret = (guint64)g_random_int() << 32 | g_random_int();
	return table;
}

void intern_destroy(Intern *table)
{
	if (!table)
		return;
	if (table->capacity)
		g_aligned_free(table->slots);
	g_free(table->keys);
	g_slist_free_full(table->chunks, g_free);
	g_free(table);
}

static inline guint32 lookup(const Intern *table, guint32 hash, const void *bytes, gsize size)
{
	for (guint32 i = hash;; i++) {
		struct slot slot = table->slots[i & table->slot_mask];
		const struct key *key;

		if (!slot.id)
			return 0;
		if (slot.hash != hash)
			continue;
		key = table->keys[slot.id - 1];
		if (key->size == size && !memcmp(key->bytes, bytes, size))
			return slot.id;
	}
}

static void place(struct slot *slots, guint32 slot_mask, struct slot slot)
{
	guint32 i = slot.hash;

	while (slots[i & slot_mask].id)
		i++;
	slots[i & slot_mask] = slot;
}

/* @capacity is a power of two. */
static void grow(Intern *table, gsize capacity)
{
	guint32 slot_mask = capacity * 2 - 1;
	struct slot *slots;

	if (capacity > G_MAXINT32)
		g_error("a table has more than %u entries", table->count);

	slots = table_memory_allocate(capacity * 2 * sizeof(*slots));
	for (gsize i = 0; i <= table->slot_mask; i++)
		if (table->slots[i].id)
			place(slots, slot_mask, table->slots[i]);
	if (table->capacity)
		g_aligned_free(table->slots);

	table->slots = slots;
	table->slot_mask = slot_mask;
	table->keys = g_renew(struct key *, table->keys, capacity);
	table->capacity = capacity;
}

void intern_reserve(Intern *table, gsize count)
{
	if (count > MAX(table->capacity, FIRST_CAPACITY))
		grow(table, (gsize)1 << g_bit_storage(count - 1));
}

static struct key *allocate_key(Intern *table, gsize size)
{
	gsize needed = sizeof(struct key) + ((size + 7) & ~(gsize)7);
	void *key;

	if (needed > table->spare_bytes) {
		table->chunk_bytes = CLAMP(table->chunk_bytes * 2, FIRST_CHUNK_BYTES, MAX_CHUNK_BYTES);
		table->spare_bytes = MAX(table->chunk_bytes, needed);
		table->spare = g_malloc(table->spare_bytes);
		table->chunks = g_slist_prepend(table->chunks, table->spare);
	}

	key = table->spare;
	table->spare += needed;
	table->spare_bytes -= needed;
	return key;
}

/* Out of line, so that finding a known key does not pay for this one's registers. */
static G_GNUC_NO_INLINE guint32 insert(Intern *table, guint32 hash, const void *bytes, gsize size)
{
	struct key *key = allocate_key(table, size);

	key->size = size;
	memcpy(key->bytes, bytes, size);

	if (table->count == table->capacity)
		grow(table, MAX((gsize)table->capacity * 2, FIRST_CAPACITY));
	table->keys[table->count++] = key;
	place(table->slots, table->slot_mask, (struct slot){ hash, table->count });
	return table->count;
}

static inline guint64 fold(guint64 hash, const guint8 *bytes, guint64 secret)
{
	unsigned __int128 product;
	guint64 words[2];

	memcpy(words, bytes, sizeof(words));
	product = (unsigned __int128)(words[0] ^ secret) * (words[1] ^ hash);
	return (guint64)product ^ (guint64)(product >> 64);
}

/* A sample is a few hundred bytes, at which XXH3's long form costs more than all else that is done with it. */
static inline guint32 hash_key(const Intern *table, const guint8 *key, gsize size)
{
	guint64 hash = table->secret + size;
	const guint8 *last;

	if (size <= MAX_SHORT_KEY_BYTES)
		return XXH3_64bits_withSeed(key, size, table->secret);
	for (last = key + size - 2 * FOLD_BYTES; key < last; key += 2 * FOLD_BYTES)
		hash = fold(fold(hash, key, table->secret), key + FOLD_BYTES, table->secret);
	return fold(fold(hash, last, table->secret), last + FOLD_BYTES, table->secret);
}

guint32 intern_add(Intern *table, const void *key, gsize size)
{
	guint32 hash = hash_key(table, key, size);
	guint32 id = lookup(table, hash, key, size);

	return id ? id : insert(table, hash, key, size);
}

void intern_expect(const Intern *table, const void *key, gsize size)
{
	__builtin_prefetch(&table->slots[hash_key(table, key, size) & table->slot_mask]);
}

guint32 intern_find(const Intern *table, const void *key, gsize size)
{
	return lookup(table, hash_key(table, key, size), key, size);
}

const void *intern_key(const Intern *table, guint32 id, gsize *size)
{
	const struct key *key = table->keys[id - 1];

	if (size)
		*size = key->size;
	return key->bytes;
}

guint32 intern_count(const Intern *table)
{
	return table->count;
}
