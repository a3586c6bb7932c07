/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Visits the threads that are off the CPU, so that a wait which outlasts a window is not missing from it.
 *
 * A worker borrows each thread's memory, as a kernel thread may, and holds its pi_lock, without which nobody can wake
 * it. So its kernel stack, its registers and its user stack all stand still, and the sample path reads them as it would
 * the current task's.
 */
#ifndef KSTROBE_OPEN_WAITS_H
#define KSTROBE_OPEN_WAITS_H

#include "source.h"

struct open_wait {
	struct task_struct *task;
	bool is_asleep;	 /* if not, it may start to run at any moment, and its stacks must not be touched */
	bool has_memory; /* current->mm is its own, or it has none */
	bool is_wanted;	 /* it passes the filter; if not, it may do so later */
	u64 now_ns;
};

/* With interrupts off, on the sampler's CPU. */
typedef void (*open_wait_visitor)(struct sampler *sampler, const struct open_wait *open);

/* A source's flush(). It gives up early when its ring is nearly full, and goes on from there at the next call. */
bool open_waits_visit(struct source *source, open_wait_visitor visitor);

#endif
