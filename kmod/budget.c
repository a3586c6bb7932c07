// SPDX-License-Identifier: GPL-2.0
#include <linux/limits.h>
#include <linux/minmax.h>

#include "budget.h"

void budget_init(struct budget *budget, u32 share_ppm, u64 now_ns)
{
	*budget = (struct budget){
		.allowance_ns = share_ppm * (BUDGET_EPOCH_NS / 1000000),
		.epoch_start_ns = now_ns,
	};
}

void budget_end_epoch(struct budget *budget, u64 now_ns)
{
	u64 epochs = clamp_t(s64, (s64)(now_ns - budget->epoch_start_ns) / BUDGET_EPOCH_NS, 1, U32_MAX);
	u64 allowed_ns = epochs * budget->allowance_ns;
	u64 spent_ns = budget->spent_ns;

	/* One step up at a time: a gross excess ends the next epoch early too, while one slow sample does not. */
	if (spent_ns > allowed_ns && budget->shift < BUDGET_MAX_SHIFT)
		budget->shift++;

	/* Step down only where twice the rate would still leave room, or the period would flap. */
	while (budget->shift && spent_ns * 5 < allowed_ns * 2) {
		budget->shift--;
		spent_ns *= 2;
	}

	budget->epoch_start_ns = now_ns;
	budget->spent_ns = 0;
}
