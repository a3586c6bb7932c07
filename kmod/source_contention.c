// SPDX-License-Identifier: GPL-2.0
/*
 * Waits for the kernel's own locks. A spinning wait stays on its CPU, and a sleeping one with its task. Locks are built
 * from locks, so only the outermost wait of each sort counts.
 *
 * The probes run inside any lock's slow path, and the second one with that lock held. So they must take none.
 */
#include <trace/events/lock.h>

#include "lock.h"
#include "open_waits.h"
#include "sample.h"

static struct lock_wait *current_spin(struct source *source)
{
	return &this_cpu_ptr(source->samplers)->contention.spins[interrupt_context_level()];
}

static struct lock_wait *claim_sleep(struct source *source)
{
	struct waiter *waiter = wait_table_claim(&source->waits, current);

	if (!waiter)
		sample_count(&this_cpu_ptr(source->samplers)->lost[KSTROBE_LOSS_NO_SLOT], 0);
	return waiter ? &waiter->contention : NULL;
}

static void on_begin(void *data, void *lock, unsigned int flags)
{
	struct source *source = data;
	struct lock_wait *wait;

	if (in_nmi() || !filter_passes(&source->capture->filter, current))
		return;

	/* A mutex spins for a while, but can be preempted meanwhile. */
	wait = (flags & (LCB_F_SPIN | LCB_F_MUTEX)) == LCB_F_SPIN ? current_spin(source) : claim_sleep(source);
	if (wait && !wait->lock)
		*wait = (struct lock_wait){ lock, ktime_get_mono_fast_ns(), flags };
}

/* With interrupts off. Returns the weight of a sample for the wait so far, and else 0. */
static u64 pick(struct sampler *sampler, const struct task_struct *task, const struct lock_wait *wait, u64 now_ns,
		struct kstrobe_wait *details)
{
	u64 length_ns = max_t(s64, now_ns - wait->since_ns, 0);
	u64 weight = pacer_weigh(&sampler->pacer, &sampler->contention.stratum, length_ns, sampler->budget.shift);

	if (weight) {
		*details = (struct kstrobe_wait){ { sizeof(*details), KSTROBE_SECTION_WAIT }, length_ns };
		lock_describe(sampler->source->capture, task, wait, details);
	}
	return weight;
}

static void end_wait(struct source *source, const struct lock_wait *wait)
{
	struct sampler *sampler = this_cpu_ptr(source->samplers);
	u64 now_ns = ktime_get_mono_fast_ns(), weight;
	struct kstrobe_wait details;
	unsigned long flags;

	local_irq_save(flags);
	weight = READ_ONCE(sampler->active) && !sampler->busy ? pick(sampler, current, wait, now_ns, &details) : 0;
	if (weight) {
		sample_take(sampler, NULL, weight, now_ns, &details.section);
		sample_charge(sampler, now_ns, 0);
	}
	local_irq_restore(flags);
}

/* With PREEMPT_RT a softirq can, as a part of the task that serves it. */
static bool may_have_slept(void)
{
	return IS_ENABLED(CONFIG_PREEMPT_RT) ? !in_nmi() && !in_hardirq() : in_task();
}

static void on_end(void *data, void *lock, int result)
{
	struct source *source = data;
	struct lock_wait *spin = in_nmi() ? NULL : current_spin(source);
	struct waiter *waiter;

	/* A lock's first member may be the spinlock that it is built from, so the address alone does not tell. */
	if (spin && spin->lock) {
		if (spin->lock == lock) {
			end_wait(source, spin);
			spin->lock = NULL;
		}
		return;
	}

	waiter = may_have_slept() ? wait_table_find(&source->waits, current) : NULL;
	if (waiter && waiter->contention.lock == lock) {
		end_wait(source, &waiter->contention);
		wait_table_release(&source->waits, current);
	}
}

static void take_open_wait(struct sampler *sampler, const struct open_wait *open)
{
	struct waiter *waiter = open->is_asleep ? wait_table_find(&sampler->source->waits, open->task) : NULL;
	struct kstrobe_wait details;
	u64 weight;

	if (!waiter || !open->is_wanted)
		return;
	weight = pick(sampler, open->task, &waiter->contention, open->now_ns, &details);
	waiter->contention.since_ns = open->now_ns;
	if (weight && sample_begin_off_cpu(sampler, open->task, weight, open->now_ns))
		sample_finish(sampler, open->has_memory, &details.section);
}

static bool contention_flush(struct source *source)
{
	return open_waits_visit(source, take_open_wait);
}

static int contention_init(struct source *source)
{
	/* A sample is taken with the lock held, so any other CPU may have to wait for it. */
	source->request.budget_ppm = DIV_ROUND_UP(source->request.budget_ppm, num_online_cpus());
	source_take_frequency_as_time(source);
	return 0;
}

/* In this order, every wait that is seen to begin is seen to end. */
static int contention_start(struct source *source)
{
	int err = wait_table_init(&source->waits);

	err = err ?: hook_attach(&source->hooks[0], contention_end, on_end, source);
	return err ?: hook_attach(&source->hooks[1], contention_begin, on_begin, source);
}

static void contention_stop(struct source *source)
{
	hook_detach(&source->hooks[1]);
	hook_detach(&source->hooks[0]);
	wait_table_deinit(&source->waits);
}

const struct source_operations contention_operations = {
	.init = contention_init,
	.start = contention_start,
	.flush = contention_flush,
	.stop = contention_stop,
};
