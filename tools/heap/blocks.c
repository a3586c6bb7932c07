// SPDX-License-Identifier: MIT
#include "tools/heap/blocks.h"

#include <stddef.h>

#define BUCKET_SLOTS 8

uint8_t blocks_counts[1 << BLOCK_BUCKET_BITS];

/* By slot first, so that the pages of the later slots stay untouched while the heap is small. */
static const void *slots[BUCKET_SLOTS][1 << BLOCK_BUCKET_BITS];

static bool replace(uint32_t bucket, const void *old, const void *new)
{
	for (size_t i = 0; i < BUCKET_SLOTS; i++) {
		const void *found = __atomic_load_n(&slots[i][bucket], __ATOMIC_RELAXED);

		if (found == old && __atomic_compare_exchange_n(&slots[i][bucket], &found, new, false, __ATOMIC_RELAXED,
								__ATOMIC_RELAXED))
			return true;
	}
	return false;
}

/* A count rises first and falls last, so a fork in between leaves it too high, which is harmless. */
bool blocks_add(const void *block)
{
	uint32_t bucket = blocks_bucket(block);

	__atomic_add_fetch(&blocks_counts[bucket], 1, __ATOMIC_SEQ_CST);
	if (replace(bucket, NULL, block))
		return true;
	__atomic_sub_fetch(&blocks_counts[bucket], 1, __ATOMIC_SEQ_CST);
	return false;
}

bool blocks_remove(const void *block)
{
	uint32_t bucket = blocks_bucket(block);

	if (!block || !replace(bucket, block, NULL))
		return false;
	__atomic_sub_fetch(&blocks_counts[bucket], 1, __ATOMIC_SEQ_CST);
	return true;
}
