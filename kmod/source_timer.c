// SPDX-License-Identifier: GPL-2.0
/* A pinned hrtimer on each CPU, for machines without a PMU. It cannot sample code that runs with interrupts off. */
#include <asm/irq_regs.h>

#include "compat/compat.h"
#include "sample.h"

/* Lateness shows the cost of the interrupt itself, but beyond this much it has other causes. */
#define MAX_ENTRY_COST_NS 20000ULL

static bool mode_is_wanted(const struct sampler *sampler, struct pt_regs *regs)
{
	u32 excluded = user_mode(regs) ? KSTROBE_SOURCE_EXCLUDE_USER : KSTROBE_SOURCE_EXCLUDE_KERNEL;

	return !(sampler->source->request.flags & excluded);
}

/* Sets the next expiry after @now_ns, and returns the length of all the blocks whose samples are due by then. */
static u64 advance(struct sampler *sampler, u64 due_ns, u64 now_ns)
{
	struct pacer *pacer = &sampler->pacer;
	u64 weight = 0;

	do {
		weight += pacer->block;
		if (unlikely(now_ns - due_ns > 2 * pacer->block)) {
			u64 skipped_ns = rounddown(now_ns - due_ns - pacer->rest, pacer->block);

			due_ns += skipped_ns;
			weight += skipped_ns;
		}
		due_ns += pacer_next_block(pacer, sampler->budget.shift);
	} while (unlikely(due_ns <= now_ns));

	hrtimer_set_expires(&sampler->timer, due_ns);
	return weight;
}

static enum hrtimer_restart on_expiry(struct hrtimer *timer)
{
	struct sampler *sampler = container_of(timer, struct sampler, timer);
	struct pt_regs *regs = get_irq_regs();
	u64 due_ns = hrtimer_get_expires(timer);
	u64 now_ns = max(ktime_get_mono_fast_ns(), due_ns);
	u64 weight = advance(sampler, due_ns, now_ns);

	if (likely(regs) && mode_is_wanted(sampler, regs) && sample_is_wanted(sampler))
		sample_take(sampler, regs, weight, now_ns, NULL);
	sample_charge(sampler, now_ns, min(now_ns - due_ns, MAX_ENTRY_COST_NS));
	return HRTIMER_RESTART;
}

static int timer_init(struct source *source)
{
	source_take_frequency_as_time(source);
	return 0;
}

static void timer_start_cpu(struct sampler *sampler)
{
	sampler->pacer.rest = 0;
	hrtimer_setup(&sampler->timer, on_expiry, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&sampler->timer, pacer_next_block(&sampler->pacer, sampler->budget.shift),
		      HRTIMER_MODE_REL_PINNED_HARD);
}

static void timer_stop_cpu(struct sampler *sampler)
{
	hrtimer_cancel(&sampler->timer);
}

const struct source_operations timer_operations = {
	.init = timer_init,
	.start_cpu = timer_start_cpu,
	.stop_cpu = timer_stop_cpu,
};
