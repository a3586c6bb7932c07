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

/* For the largest sample, with as much again for the sources that write meanwhile, if the ring is that large. */
static bool has_room(const struct sampler *sampler)
{
	const struct capture *capture = sampler->source->capture;
	u32 bytes = sample_max_bytes(capture->user_frames, capture->copies_stacks) + STACK_COPY_MAX_BYTES;

	return ring_has_room(sampler->ring, min(2 * bytes, capture->ring_bytes / 2));
}

/* Returns false if the ring has no room. */
static bool visit_locked(const struct round *round, struct task_struct *task, bool is_wanted)
{
	struct sampler *sampler = this_cpu_ptr(round->source->samplers);
	struct open_wait open = { task, is_asleep(task), task->mm == current->mm, is_wanted };

	if (!READ_ONCE(sampler->active))
		return true;
	if (!has_room(sampler))
		return false;

	/* TASK_DEAD is set under pi_lock, so no slot is claimed for a task that has given its own back. */
	open.now_ns = ktime_get_mono_fast_ns();
	if (!(READ_ONCE(task->__state) & (TASK_NEW | TASK_DEAD)) && !task_is_on_cpu(task))
		round->visitor(sampler, &open);

	/* Not the budget's: a longer period would not make this any cheaper. */
	WRITE_ONCE(sampler->cost_ns, sampler->cost_ns + max_t(s64, ktime_get_mono_fast_ns() - open.now_ns, 0));
	return true;
}

static bool passes_filter(const struct source *source, struct task_struct *task)
{
	bool passes;

	rcu_read_lock();
	passes = filter_passes(&source->capture->filter, task);
	rcu_read_unlock();
	return passes;
}

static bool visit(const struct round *round, struct task_struct *task)
{
	bool is_wanted = passes_filter(round->source, task), is_done;
	struct mm_struct *mm = is_wanted ? get_task_mm(task) : NULL;

	if (mm)
		kthread_use_mm(mm);

	rcu_read_lock();
	raw_spin_lock_irq(&task->pi_lock);
	is_done = visit_locked(round, task, is_wanted);
	raw_spin_unlock_irq(&task->pi_lock);
	rcu_read_unlock();

	if (mm) {
		kthread_unuse_mm(mm);
		/* If the process has ended meanwhile, our caller need not wait for its memory to be freed. */
		mmput_async(mm);
	}
	return is_done;
}

static void make_round(struct work_struct *work)
{
	struct round *round = container_of(work, struct round, work);
	struct capture *capture = round->source->capture;

	for (struct task_struct *task; (task = take_next_task(&capture->flush.pid)); capture->flush.pid++) {
		bool is_done = !filter_may_pass(&capture->filter, task) || visit(round, task);

		put_task_struct(task);
		if (!is_done)
			return;
		cond_resched();
	}
	capture->flush.pid = 0;
	round->is_through = true;
}

bool open_waits_visit(struct source *source, open_wait_visitor visitor)
{
	struct round round = { .source = source, .visitor = visitor };

	INIT_WORK_ONSTACK(&round.work, make_round);
	queue_work(system_unbound_wq, &round.work);
	flush_work(&round.work);
	destroy_work_on_stack(&round.work);
	return round.is_through;
}
