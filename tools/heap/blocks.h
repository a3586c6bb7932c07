/* SPDX-License-Identifier: MIT */
/* The sampled blocks that are in use. It has no lock, so neither a fork nor a signal can wedge it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BLOCK_BUCKET_BITS 16

/* A bit for each slot of a bucket that is taken. */
extern uint8_t blocks_taken[1 << BLOCK_BUCKET_BITS] __attribute__((visibility("hidden")));

static inline uint32_t blocks_bucket(const void *block)
{
	return (uint32_t)(uintptr_t)block * 0x9e3779b1U >> (32 - BLOCK_BUCKET_BITS);
}

/* Whoever hands a block to another thread has ordered its bit too, so a plain load will do. */
static inline bool blocks_may_have(const void *block)
{
	return __builtin_expect(blocks_taken[blocks_bucket(block)], 0);
}

/* False if there is no room. */
bool blocks_add(const void *block, size_t note);

/* False if it was not there. Or else it sets @note to what it was added with. */
bool blocks_remove(const void *block, size_t *note);
