/* SPDX-License-Identifier: MIT */
/* The addresses of the sampled blocks that are in use. It has no lock, so neither a fork nor a signal can wedge it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define BLOCK_BUCKET_BITS 16

extern uint8_t blocks_counts[1 << BLOCK_BUCKET_BITS] __attribute__((visibility("hidden")));

static inline uint32_t blocks_bucket(const void *block)
{
	return (uint32_t)(uintptr_t)block * 0x9e3779b1U >> (32 - BLOCK_BUCKET_BITS);
}

/* Whoever hands a block to another thread has ordered its count too, so a plain load will do. */
static inline bool blocks_may_have(const void *block)
{
	return __builtin_expect(blocks_counts[blocks_bucket(block)], 0);
}

/* False if there is no room. */
bool blocks_add(const void *block);

/* False if it was not there. */
bool blocks_remove(const void *block);
