// SPDX-License-Identifier: GPL-2.0
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "filter.h"

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	unsigned long *processes = data;

	if (child->tgid == parent->tgid)
		return;

	/* mark_family() marks a parent before its child. So if this undoes its work, the test below restores it. */
	clear_bit(child->tgid, processes);
	smp_mb__after_atomic();
	if (test_bit(parent->tgid, processes))
		set_bit(child->tgid, processes);
}

static int follow_forks(struct filter *filter)
{
	unsigned long *processes = kvcalloc(BITS_TO_LONGS(PID_MAX_LIMIT), sizeof(long), GFP_KERNEL_ACCOUNT);
	int err;

	if (!processes)
		return -ENOMEM;
	err = hook_attach(&filter->fork_hook, sched_process_fork, on_fork, processes);
	if (err) {
		kvfree(processes);
		return err;
	}
	filter->processes = processes;
	return 0;
}

/* The list of processes is in order of birth, so one pass meets each parent before its children. */
static void mark_family(unsigned long *processes, const struct task_struct *root)
{
	struct task_struct *process;

	/* Either we find a new child in the list, or on_fork() finds its parent's bit. Pairs with the barrier there. */
	set_bit(root->tgid, processes);
	smp_mb__after_atomic();
	for_each_process(process) {
		if (!pid_alive(process) || !test_bit(rcu_dereference(process->real_parent)->tgid, processes))
			continue;
		set_bit(process->tgid, processes);
		/* As above. */
		smp_mb__after_atomic();
	}
}

int filter_add_process(struct filter *filter, pid_t pid, struct pid_namespace *pid_namespace)
{
	struct task_struct *task;
	int err;

	if (!filter->processes) {
		err = follow_forks(filter);
		if (err)
			return err;
	}

	rcu_read_lock();
	task = pid_task(find_pid_ns(pid, pid_namespace), PIDTYPE_PID);
	/* A leader that has exited still stands for its other threads. */
	if (task && atomic_read(&task->signal->live)) {
		mark_family(filter->processes, task);
		filter->selective = true;
		err = 0;
	} else {
		err = -ESRCH;
	}
	rcu_read_unlock();
	return err;
}

int filter_add_cgroup(struct filter *filter, int fd)
{
	struct cgroup *cgroup;

	if (filter->cgroup_count == KSTROBE_MAX_CGROUPS)
		return -ENOSPC;
	cgroup = cgroup_get_from_fd(fd);
	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);

	filter->cgroups[filter->cgroup_count++] = cgroup;
	filter->selective = true;
	return 0;
}

void filter_deinit(struct filter *filter)
{
	hook_detach(&filter->fork_hook);
	kvfree(filter->processes);
	filter->processes = NULL;
	while (filter->cgroup_count)
		cgroup_put(filter->cgroups[--filter->cgroup_count]);
}

bool filter_selects(const struct filter *filter, struct task_struct *task)
{
	if (filter->processes && test_bit(task->tgid, filter->processes))
		return true;
	for (unsigned int i = 0; i < filter->cgroup_count; i++)
		if (task_under_cgroup_hierarchy(task, filter->cgroups[i]))
			return true;
	return false;
}

bool filter_may_pass_sibling(const struct filter *filter, struct task_struct *task)
{
	const struct cgroup *domain;
	bool may_pass = false;

	rcu_read_lock();
	domain = task_dfl_cgroup(task)->dom_cgrp;
	for (unsigned int i = 0; i < filter->cgroup_count; i++)
		may_pass |= filter->cgroups[i] != domain && filter->cgroups[i]->dom_cgrp == domain;
	rcu_read_unlock();
	return may_pass;
}
