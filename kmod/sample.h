/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sample path. It runs on the sampler's CPU with preemption off, in any context up to NMI, and never locks,
 * allocates or waits for a page.
 */
#ifndef KSTROBE_SAMPLE_H
#define KSTROBE_SAMPLE_H

#include <linux/timekeeping.h>

#include "python_stack.h"
#include "source.h"

/* The largest record, with its sections but no copy of the stack. */
static inline u32 sample_max_bytes(u32 user_frames, bool with_python)
{
	return sizeof(struct kstrobe_sample) + (KSTROBE_MAX_KERNEL_FRAMES + user_frames) * sizeof(u64) +
	       sizeof(struct kstrobe_wait) + KSTROBE_MAX_LABELS_BYTES +
	       (with_python ? python_stack_max_bytes(user_frames) : 0);
}

/*
 * Writes a sample of the current task, or counts its loss. Without @regs, it is the caller's stack. @section may be
 * NULL.
 */
void sample_take(struct sampler *sampler, struct pt_regs *regs, u64 weight, u64 now_ns,
		 const struct kstrobe_section *section);

/*
 * sample_take() in two halves, between which the sampler takes no other. The first has the ids and the kernel stack,
 * and returns false if it counted a loss. The second reads user memory, if @has_memory says that current->mm is still
 * the task's.
 */
bool sample_begin(struct sampler *sampler, struct pt_regs *regs, u64 weight, u64 now_ns);
void sample_finish(struct sampler *sampler, bool has_memory, const struct kstrobe_section *section);

/* sample_begin() for a task that is off the CPU, and that the caller keeps from running. */
bool sample_begin_off_cpu(struct sampler *sampler, struct task_struct *task, u64 weight, u64 now_ns);

/* sample_take() of what has led here, be it the current task or an interrupt. It completes @waker. */
void sample_take_waker(struct sampler *sampler, u64 now_ns, struct kstrobe_waker *waker);

#define SAMPLE_KERNEL_STACK BIT(0)
#define SAMPLE_USER_STACK   BIT(1)
#define SAMPLE_AT_ENTRY	    BIT(2) /* @regs are of a function's first instruction, where it has no frame yet */

/* sample_take() with only the @parts that are named, which are SAMPLE_ values. */
void sample_take_parts(struct sampler *sampler, struct pt_regs *regs, u32 parts, u64 weight, u64 now_ns,
		       const struct kstrobe_section *section);

/* The same with no part, which needs no scratch, and so may interrupt any other. */
void sample_take_frameless(struct sampler *sampler, u64 weight, u64 now_ns, const struct kstrobe_section *section);

/* Writes a sample with no frames, which begins with @front. Its caller has set all but the record's header. */
void sample_write_bare(struct sampler *sampler, struct kstrobe_sample *front, u32 bytes, u64 now_ns);

/* Follows sample_is_due(): takes the sample, charges for it and picks the next. */
void sample_take_counted(struct sampler *sampler, struct pt_regs *regs, const struct kstrobe_section *section);

void sample_describe_task(const struct capture *capture, struct task_struct *task, struct kstrobe_task *description);

static inline void sample_count(struct kstrobe_tally *tally, u64 weight)
{
	WRITE_ONCE(tally->samples, tally->samples + 1);
	WRITE_ONCE(tally->weight, tally->weight + weight);
}

static inline bool sample_is_wanted(const struct sampler *sampler)
{
	const struct source *source = sampler->source;

	if (is_idle_task(current) && (source->request.flags & KSTROBE_SOURCE_EXCLUDE_IDLE) && !in_serving_softirq() &&
	    hardirq_count() <= HARDIRQ_OFFSET)
		return false;
	return filter_passes(&source->capture->filter, current);
}

/* For sources that see every event: counts one, and says whether it is to be sampled. */
static inline bool sample_is_due(struct sampler *sampler)
{
	if (!sample_is_wanted(sampler))
		return false;
	if (unlikely(sampler->busy)) {
		sample_count(&sampler->lost[KSTROBE_LOSS_NESTED], 1);
		return false;
	}
	/* Signed, so that a source which interrupts itself before the next count is set cannot wrap it. */
	return (s64)--sampler->countdown <= 0;
}

/* Adds to the source's cost, and returns what it added. */
static inline u64 sample_add_cost(struct sampler *sampler, u64 start_ns, u64 end_ns, u64 entry_ns)
{
	/* The fast clock can step back a little when it is adjusted. */
	u64 cost_ns = max_t(s64, end_ns - start_ns, 0) + entry_ns;

	WRITE_ONCE(sampler->cost_ns, sampler->cost_ns + cost_ns);
	return cost_ns;
}

/* Charges the budget with the time since @start_ns, and with @entry_ns for getting here. */
static inline void sample_charge(struct sampler *sampler, u64 start_ns, u64 entry_ns)
{
	u64 end_ns = ktime_get_mono_fast_ns();

	budget_charge(&sampler->budget, sample_add_cost(sampler, start_ns, end_ns, entry_ns), end_ns);
}

#endif
