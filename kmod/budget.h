/* SPDX-License-Identifier: GPL-2.0 */
/* Holds what one source spends on one CPU to a share of its time, by doubling and halving its period. */
#ifndef KSTROBE_BUDGET_H
#define KSTROBE_BUDGET_H

#include <linux/time64.h>
#include <linux/types.h>

#define BUDGET_EPOCH_NS	 (100 * NSEC_PER_MSEC)
#define BUDGET_MAX_SHIFT 20

struct budget {
	u64 allowance_ns; /* for one epoch */
	u64 epoch_start_ns;
	u64 spent_ns;	    /* in this epoch */
	unsigned int shift; /* the period is to be doubled this many times */
};

void budget_init(struct budget *budget, u32 share_ppm, u64 now_ns);
void budget_end_epoch(struct budget *budget, u64 now_ns);

static inline void budget_charge(struct budget *budget, u64 cost_ns, u64 now_ns)
{
	/* Signed, or a clock that steps back would end an epoch that has only begun. */
	s64 elapsed_ns = now_ns - budget->epoch_start_ns;

	budget->spent_ns += cost_ns;
	if (unlikely(budget->spent_ns > budget->allowance_ns || elapsed_ns >= BUDGET_EPOCH_NS))
		budget_end_epoch(budget, now_ns);
}

#endif
