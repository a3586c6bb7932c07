/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's counts of hits with equal values. Only that CPU uses them, and nothing may interrupt it. */
#ifndef KSTROBE_PROBE_SUMS_H
#define KSTROBE_PROBE_SUMS_H

#include <linux/bitops.h>
#include <linux/hash.h>
#include <linux/types.h>
#include <uapi/kstrobe_probe.h>

#define SUMS_BITS  10
#define SUMS_REACH 4 /* a sum lies within this many places of its first */

struct probe_sum {
	u64 weight; /* 0 if the place is free */
	u32 probe;
	u32 words;
	u64 values[KSTROBE_MAX_SUMMED_BYTES / sizeof(u64)];
};

struct probe_sums {
	struct probe_sum places[BIT(SUMS_BITS) + SUMS_REACH - 1];
};

static inline bool sum_is_of(const struct probe_sum *sum, u32 probe, const u64 *values, u32 words)
{
	if (sum->probe != probe || sum->words != words)
		return false;
	for (u32 i = 0; i < words; i++)
		if (sum->values[i] != values[i])
			return false;
	return true;
}

static inline struct probe_sum *sums_first_place(struct probe_sums *sums, u32 probe, const u64 *values, u32 words)
{
	u64 hash = probe * GOLDEN_RATIO_64;

	for (u32 i = 0; i < words; i++)
		hash = (rol64(hash, 29) ^ values[i]) * GOLDEN_RATIO_64;
	return &sums->places[hash >> (64 - SUMS_BITS)];
}

/* The place from @first on that has these values, or else the one with the least weight, which must make way. */
struct probe_sum *sums_search(struct probe_sum *first, u32 probe, const u64 *values, u32 words);

#endif
