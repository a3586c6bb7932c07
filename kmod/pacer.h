/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Picks the points at which one source samples one CPU, along an axis of nanoseconds or of events.
 *
 * A fixed period locks onto work that repeats at that period. So the axis is cut into blocks of one period, and each
 * block is sampled once, at a random place. Every point is then as likely as any other, the weights add up to the
 * length of the axis, and equal weights compress well.
 */
#ifndef KSTROBE_PACER_H
#define KSTROBE_PACER_H

#include <linux/math64.h>
#include <linux/types.h>

struct pacer {
	u64 period;
	u64 block; /* the length of the current block, which is the weight of its sample */
	u64 rest;  /* of that block, after its sample */
	u32 random;

	/* Where a frequency of events is asked for, the period follows their rate. */
	u32 interval_ns; /* else zero */
	u64 last_sample_ns;
	u64 recent_events;
	u64 recent_ns;
};

void pacer_init(struct pacer *pacer, u64 period, u32 seed);
void pacer_aim_at_frequency(struct pacer *pacer, u32 frequency_hz, u64 now_ns);

/* Tells the pacer of a sample that stood for @events, at a period that had been doubled @shift times. */
void pacer_adapt(struct pacer *pacer, u64 events, unsigned int shift, u64 now_ns);

/* A xorshift generator, because the kernel's own are not for NMIs. */
static inline u64 pacer_random_below(struct pacer *pacer, u64 limit)
{
	u32 x = pacer->random;

	x ^= x << 13;
	x ^= x >> 17;
	x ^= x << 5;
	pacer->random = x;
	return mul_u64_u32_shr(limit, x, 32);
}

/* Moves on to the next block, of period << @shift. Returns the distance to its sample, at least 1. */
static inline u64 pacer_next_block(struct pacer *pacer, unsigned int shift)
{
	u64 block = pacer->period << shift;
	u64 place = 1 + pacer_random_below(pacer, block);
	u64 distance = pacer->rest + place;

	pacer->block = block;
	pacer->rest = block - place;
	return distance;
}

/* A place on an axis of its own, such as one thread's waiting. It begins as zeros. */
struct stratum {
	u64 distance; /* to the next sample */
	u64 rest;     /* of that sample's block */
};

u64 pacer_weigh_slowly(struct pacer *pacer, struct stratum *stratum, u64 length, unsigned int shift);

/*
 * Moves along the axis by @length, and returns the weight of the sample that this stretch gets, or 0 for none. One of
 * period << @shift or more weighs itself, and takes no room on the axis.
 */
static inline u64 pacer_weigh(struct pacer *pacer, struct stratum *stratum, u64 length, unsigned int shift)
{
	if (unlikely(shift || length >= stratum->distance || length >= pacer->period))
		return pacer_weigh_slowly(pacer, stratum, length, shift);
	stratum->distance -= length;
	return 0;
}

/* For PMUs, which cannot take the short distances that blocks give: period << @shift, give or take a quarter. */
static inline u64 pacer_next_overflow(struct pacer *pacer, unsigned int shift)
{
	u64 period = pacer->period << shift;
	u64 quarter = period / 4;

	return period - quarter + pacer_random_below(pacer, 2 * quarter + 1);
}

#endif
