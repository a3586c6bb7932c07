// SPDX-License-Identifier: GPL-2.0
#include <linux/kthread.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "compat/compat.h"
#include "open_waits.h"
#include "sample.h"
#include "stack_copy.h"

struct round {
	struct work_struct work;
	struct source *source;
	open_wait_visitor visitor;
	bool is_last;
	bool is_through;
};

/* Returns a reference to the first task from *@pid on, and sets *@pid to its number. */
static struct task_struct *take_next_task(pid_t *pid)
{
	struct task_struct *task = NULL;
	struct pid *found;

	rcu_read_lock();
	for (; (found = find_ge_pid(*pid, &init_pid_ns)); ++*pid) {
		*pid = pid_nr(found);
		task = get_pid_task(found, PIDTYPE_PID);
		if (task)
			break;
	}
	rcu_read_unlock();
	return task;
}

/* Under its pi_lock, a true answer stays true. The reads go in the order of try_to_wake_up()'s, for its reasons. */
static bool is_asleep(struct task_struct *task)
{
	unsigned int state = READ_ONCE(task->__state);

	if (state == TASK_RUNNING || (state & (TASK_WAKING | TASK_NEW | TASK_DEAD)))
		return false;
	/* Pairs with the barriers in __schedule(), as does the next. */
	smp_rmb();
	if (task_is_runnable(task))
		return false;
	/* As above. */
	smp_rmb();
	return !task_is_on_cpu(task);
}

static bool has_room(const struct sampler *sampler)
{
	const struct capture *capture = sampler->source->capture;

	return ring_has_room(sampler->ring, capture->ring_bytes / 2);
}

/* Returns whether the ring has room for another. */
static bool visit_locked(const struct round *round, struct task_struct *task)
{
	struct sampler *sampler = this_cpu_ptr(round->source->samplers);
	struct open_wait open = { task, is_asleep(task), task->mm == current->mm, round->is_last };

	if (!READ_ONCE(sampler->active))
		return true;

	/* TASK_DEAD is set under pi_lock, so no slot is claimed for a task that has given its own back. */
	open.now_ns = ktime_get_mono_fast_ns();
	if (!(READ_ONCE(task->__state) & (TASK_NEW | TASK_DEAD)) && !task_is_on_cpu(task) &&
	    filter_passes(&round->source->capture->filter, task))
		round->visitor(sampler, &open);

	/* Not the budget's: a longer period would not make this any cheaper. */
	WRITE_ONCE(sampler->cost_ns, sampler->cost_ns + max_t(s64, ktime_get_mono_fast_ns() - open.now_ns, 0));
	return has_room(sampler);
}

static bool visit(const struct round *round, struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);
	bool goes_on;

	if (mm)
		kthread_use_mm(mm);

	rcu_read_lock();
	raw_spin_lock_irq(&task->pi_lock);
	goes_on = visit_locked(round, task);
	raw_spin_unlock_irq(&task->pi_lock);
	rcu_read_unlock();

	if (mm) {
		kthread_unuse_mm(mm);
		/* If the process has ended meanwhile, our caller need not wait for its memory to be freed. */
		mmput_async(mm);
	}
	return goes_on;
}

static bool is_wanted(const struct source *source, struct task_struct *task)
{
	bool passes;

	rcu_read_lock();
	passes = filter_passes(&source->capture->filter, task);
	rcu_read_unlock();
	return passes;
}

static void make_round(struct work_struct *work)
{
	struct round *round = container_of(work, struct round, work);
	struct source *source = round->source;

	for (bool goes_on = true; goes_on; source->flushed_below++) {
		struct task_struct *task = take_next_task(&source->flushed_below);

		if (!task) {
			source->flushed_below = 0;
			round->is_through = true;
			return;
		}
		if (is_wanted(source, task))
			goes_on = visit(round, task);
		put_task_struct(task);
		cond_resched();
	}
}

bool open_waits_visit(struct source *source, bool is_last, open_wait_visitor visitor)
{
	struct round round = { .source = source, .visitor = visitor, .is_last = is_last };

	INIT_WORK_ONSTACK(&round.work, make_round);
	queue_work(system_unbound_wq, &round.work);
	flush_work(&round.work);
	destroy_work_on_stack(&round.work);
	return round.is_through;
}
