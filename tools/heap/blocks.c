// SPDX-License-Identifier: MIT
#include "tools/heap/blocks.h"

#define BUCKET_SLOTS 8

uint8_t blocks_taken[1 << BLOCK_BUCKET_BITS];

/* By slot first, so that the pages of the later slots stay untouched while the heap is small. */
static struct slot {
	const void *block; /* NULL whenever the slot changes hands */
	size_t note;
} slots[BUCKET_SLOTS][1 << BLOCK_BUCKET_BITS];

/* A bit is set first and cleared last, so a fork in between only wastes the slot. */
bool blocks_add(const void *block, size_t note)
{
	uint32_t bucket = blocks_bucket(block);

	for (unsigned int i = 0; i < BUCKET_SLOTS; i++) {
		/* Pairs with the release in blocks_remove(). */
		if (__atomic_fetch_or(&blocks_taken[bucket], 1U << i, __ATOMIC_ACQUIRE) & 1U << i)
			continue;
		slots[i][bucket].note = note;
		__atomic_store_n(&slots[i][bucket].block, block, __ATOMIC_RELAXED);
		return true;
	}
	return false;
}

bool blocks_remove(const void *block, size_t *note)
{
	uint32_t bucket = blocks_bucket(block);

	for (unsigned int left = __atomic_load_n(&blocks_taken[bucket], __ATOMIC_RELAXED); left; left &= left - 1) {
		unsigned int i = __builtin_ctz(left);
		struct slot *slot = &slots[i][bucket];

		if (__atomic_load_n(&slot->block, __ATOMIC_RELAXED) != block || !block)
			continue;
		*note = slot->note;
		__atomic_store_n(&slot->block, NULL, __ATOMIC_RELAXED);
		__atomic_and_fetch(&blocks_taken[bucket], ~(1U << i), __ATOMIC_RELEASE);
		return true;
	}
	return false;
}
