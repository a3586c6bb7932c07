// SPDX-License-Identifier: GPL-2.0
#include <linux/bits.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <uapi/kstrobe.h>

#include "pacer.h"

/* Each sample makes the earlier ones count for this fraction less. */
#define DECAY 8

void pacer_init(struct pacer *pacer, u64 period, u32 seed)
{
	*pacer = (struct pacer){ .period = period, .random = seed ?: 1 };
}

void pacer_aim_at_frequency(struct pacer *pacer, u32 frequency_hz, u64 now_ns)
{
	pacer->interval_ns = NSEC_PER_SEC / frequency_hz;
	pacer->last_sample_ns = now_ns;
}

void pacer_adapt(struct pacer *pacer, u64 events, unsigned int shift, u64 now_ns)
{
	u64 elapsed_ns, period;

	if (!pacer->interval_ns)
		return;

	/* The budget's doubling is taken out of both, or it would look like a higher rate. */
	events = max_t(u64, events >> shift, 1);
	elapsed_ns = (s64)(now_ns - pacer->last_sample_ns) >> shift;

	/* A long silence counts as a short one, or the period would stay small far into the next busy spell. */
	elapsed_ns = clamp_t(s64, elapsed_ns, 1, (s64)DECAY * pacer->interval_ns);
	pacer->last_sample_ns = now_ns;
	pacer->recent_events += min(events, KSTROBE_MAX_PERIOD) * DECAY - pacer->recent_events / DECAY;
	pacer->recent_ns += elapsed_ns * DECAY - pacer->recent_ns / DECAY;

	/* The ratio is at most 2^27 in fixed point, so neither step can overflow. */
	period = mul_u64_u32_shr(pacer->recent_events,
				 min_t(u64, ((u64)pacer->interval_ns << 20) / pacer->recent_ns, BIT(27)), 20);

	/* Growth is capped, since a period that two close events made too long could not correct itself. */
	pacer->period = clamp_t(u64, period, 1, min(2 * pacer->period, KSTROBE_MAX_PERIOD));
}

u64 pacer_weigh_slowly(struct pacer *pacer, struct stratum *stratum, u64 length, unsigned int shift)
{
	/* Rounded at random, since cutting off would shorten the axis. */
	u64 step = (length + pacer_random_below(pacer, BIT_ULL(shift))) >> shift, weight = 0;

	if (length >> shift >= pacer->period)
		return length;

	while (step >= stratum->distance) {
		u64 place = 1 + pacer_random_below(pacer, pacer->period);

		weight += stratum->distance ? pacer->period << shift : 0;
		step -= stratum->distance;
		*stratum = (struct stratum){ stratum->rest + place, pacer->period - place };
	}
	stratum->distance -= step;
	return weight;
}
