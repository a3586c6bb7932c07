/* SPDX-License-Identifier: GPL-2.0 */
/* Which tasks a capture samples. A filter of zeros passes all. */
#ifndef KSTROBE_FILTER_H
#define KSTROBE_FILTER_H

#include <linux/cgroup.h>
#include <linux/sched.h>
#include <uapi/kstrobe.h>

#include "tracepoint.h"

struct filter {
	bool selective;
	/*
	 * A bit for every possible process id, so it cannot overflow and needs no lock. Each fork sets or clears the
	 * new process's bit, which also covers an id that is used again.
	 */
	unsigned long *processes;
	unsigned int cgroup_count;
	struct cgroup *cgroups[KSTROBE_MAX_CGROUPS];
	struct hook fork_hook;
};

int filter_add_process(struct filter *filter, pid_t pid, struct pid_namespace *pid_namespace);
int filter_add_cgroup(struct filter *filter, int fd);

/* The sample path must have ended. May be called again. */
void filter_deinit(struct filter *filter);

bool filter_selects(const struct filter *filter, struct task_struct *task);

/* Whether another thread of its process may pass where it does not, as in a threaded cgroup. */
bool filter_may_pass_sibling(const struct filter *filter, struct task_struct *task);

/* Any context, with preemption off. */
static inline bool filter_passes(const struct filter *filter, struct task_struct *task)
{
	return !filter->selective || filter_selects(filter, task);
}

/* Whether it passes now or may do so later, since a task can be moved into a cgroup. */
static inline bool filter_may_pass(const struct filter *filter, const struct task_struct *task)
{
	return !filter->selective || filter->cgroup_count || test_bit(task->tgid, filter->processes);
}

#endif
