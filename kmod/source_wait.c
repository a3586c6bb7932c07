// SPDX-License-Identifier: GPL-2.0
/*
 * Time off the CPU, and who ended it. A switch and a wake-up only store their time. When a thread comes back, its wait
 * may be picked, and only then is a stack taken: it has not changed since the thread left. A source of wake-ups picks
 * earlier, while the waker is still there to be sampled.
 *
 * The probes run with interrupts off, under a run queue's lock or a pi_lock.
 */
#include <linux/mm_types.h>
#include <linux/sched/task_stack.h>
#include <trace/events/sched.h>

#include "compat/compat.h"
#include "lock.h"
#include "open_waits.h"
#include "sample.h"
#include "switch_reason.h"

/* For the interrupt in which a sample is finished. */
#define INTERRUPT_COST_NS 1500
/* A runnable thread will soon bring its stack, which a flush cannot take. */
#define RUNNABLE_PATIENCE_NS NSEC_PER_SEC

static bool follows_wakeups(const struct source *source)
{
	return source->request.type == KSTROBE_SOURCE_WAKEUP;
}

/* Where @left_ns is 0, the thread has been waiting since we began, since it did, or since we last had no slot. */
static u64 length_until(const struct source *source, const struct task_struct *task, u64 left_ns, u64 now_ns)
{
	if (unlikely(!left_ns))
		left_ns = max3(READ_ONCE(source->start_ns), task->start_time, READ_ONCE(source->waits.overflow_ns));
	return now_ns > left_ns ? now_ns - left_ns : 0;
}

static struct waiter *claim(struct source *source, struct task_struct *task)
{
	struct waiter *waiter;

	if (is_idle_task(task) || !filter_may_pass(&source->capture->filter, task))
		return NULL;
	waiter = wait_table_claim(&source->waits, task);
	if (unlikely(!waiter))
		sample_count(&this_cpu_ptr(source->samplers)->lost[KSTROBE_LOSS_NO_SLOT], 0);
	return waiter;
}

/* The weight of a sample for a wait of @length_ns, or 0. */
static __always_inline u64 pick(const struct source *source, struct waiter *waiter, struct task_struct *task,
				u64 length_ns)
{
	struct sampler *sampler = this_cpu_ptr(source->samplers);

	if (unlikely(!READ_ONCE(sampler->active)) || !filter_passes(&source->capture->filter, task))
		return 0;
	if ((source->request.flags & KSTROBE_SOURCE_ONLY_FUTEXES) &&
	    (waiter->reason != KSTROBE_SWITCH_SLEEP || !lock_find_futex(task)))
		return 0;
	return pacer_weigh(&sampler->pacer, &waiter->stratum, length_ns, sampler->budget.shift);
}

/* A wake-up that came before the thread had left, or not at all, leaves it runnable throughout. */
static struct kstrobe_wait describe(const struct waiter *waiter, u64 length_ns, u64 now_ns)
{
	bool was_woken = waiter->woken_ns && waiter->reason != KSTROBE_SWITCH_PREEMPTED;

	return (struct kstrobe_wait){
		.section = { sizeof(struct kstrobe_wait), KSTROBE_SECTION_WAIT },
		.duration_ns = length_ns,
		.runnable_ns = was_woken ? min(now_ns - min(waiter->woken_ns, now_ns), length_ns) : length_ns,
		.wakeup_id = waiter->wakeup_id,
		.waker_tid = was_woken ? waiter->waker_tid : 0,
		.reason = waiter->reason ?: KSTROBE_SWITCH_SLEEP,
	};
}

static void add_futex(struct kstrobe_wait *details, struct task_struct *task)
{
	details->lock = details->reason == KSTROBE_SWITCH_SLEEP ? lock_find_futex(task) : 0;
	details->lock_kind = details->lock ? KSTROBE_LOCK_FUTEX : 0;
}

/* The interrupt usually comes as the switch ends. If it is late, whoever needs the sampler next does its work. */
static noinline void finish_sample(struct sampler *sampler)
{
	u64 now_ns = ktime_get_mono_fast_ns();

	sampler->wait.is_unfinished = false;
	sample_finish(sampler, sampler->task == current, &sampler->wait.details.section);
	sample_charge(sampler, now_ns, INTERRUPT_COST_NS);
}

static void make_ready(struct sampler *sampler)
{
	if (unlikely(sampler->wait.is_unfinished))
		finish_sample(sampler);
}

static void on_interrupt(struct irq_work *work)
{
	make_ready(container_of(work, struct sampler, wait.finish));
}

/* The task's memory is not loaded yet. */
static noinline void begin_sample(struct sampler *sampler, struct task_struct *task, const struct waiter *waiter,
				  u64 weight, u64 length_ns, u64 now_ns)
{
	if (!sample_begin_off_cpu(sampler, task, weight, now_ns))
		return;
	sampler->wait.details = describe(waiter, length_ns, now_ns);
	add_futex(&sampler->wait.details, task);
	sampler->wait.is_unfinished = true;
	irq_work_queue(&sampler->wait.finish);
	sample_charge(sampler, now_ns, 0);
}

static void note_arrival(struct source *source, struct sampler *sampler, struct task_struct *task, u64 now_ns)
{
	struct waiter *waiter = claim(source, task);
	u64 length_ns, weight;

	if (!waiter)
		return;
	/* A flush may be taking the wait so far. One of us gets it. */
	length_ns = length_until(source, task, xchg(&waiter->left_ns, WAITER_RUNS), now_ns);
	weight = follows_wakeups(source) ? waiter->wakeup_weight : pick(source, waiter, task, length_ns);
	if (unlikely(weight) && READ_ONCE(sampler->active))
		begin_sample(sampler, task, waiter, weight, length_ns, now_ns);
	waiter->woken_ns = 0;
	waiter->wakeup_id = 0;
	waiter->wakeup_weight = 0;
}

static void on_switch(void *data, bool preempted, struct task_struct *previous, struct task_struct *next,
		      unsigned int previous_state)
{
	struct source *source = data;
	struct sampler *sampler = this_cpu_ptr(source->samplers);
	u32 reason = switch_reason(preempted, previous, previous_state);
	struct waiter *waiter;
	u64 now_ns;

	make_ready(sampler);
	now_ns = ktime_get_mono_fast_ns();
	if (unlikely(reason == KSTROBE_SWITCH_EXIT)) {
		wait_table_release(&source->waits, previous);
		waiter = NULL;
	} else {
		waiter = claim(source, previous);
	}
	if (waiter) {
		waiter->reason = reason;
		/* A waker can come as soon as the task has set its state. Pairs with the acquire in on_waking(). */
		smp_store_release(&waiter->left_ns, now_ns);
	}
	note_arrival(source, sampler, next, now_ns);
}

static noinline void sample_waker(struct sampler *sampler, struct waiter *waiter, u64 weight, u64 now_ns)
{
	struct kstrobe_waker details = {
		.section = { sizeof(details), KSTROBE_SECTION_WAKER },
		.wakeup_id = ++sampler->wait.last_wakeup_id * nr_cpu_ids + smp_processor_id(),
	};

	make_ready(sampler);
	sample_take_waker(sampler, now_ns, &details);
	waiter->wakeup_id = details.wakeup_id;
	waiter->wakeup_weight = weight;
	sample_charge(sampler, now_ns, 0);
}

static u32 waker_tid(const struct capture *capture)
{
	if (!in_task())
		return 0;
	return likely(capture->pid_namespace == &init_pid_ns) ? current->pid
							      : task_pid_nr_ns(current, capture->pid_namespace);
}

static void on_waking(void *data, struct task_struct *task)
{
	struct source *source = data;
	struct waiter *waiter = task == current ? NULL : claim(source, task);
	u64 left_ns, weight;

	if (!waiter)
		return;
	/* Pairs with the release in on_switch(). */
	left_ns = smp_load_acquire(&waiter->left_ns);
	waiter->woken_ns = ktime_get_mono_fast_ns();
	waiter->waker_tid = waker_tid(source->capture);

	/* A thread that has a CPU, or wants one, has only said that it is about to sleep. */
	if (unlikely(!left_ns) && !task_is_runnable(task) && !task_is_on_cpu(task))
		waiter->reason = switch_reason(false, task, READ_ONCE(task->__state));
	if (!follows_wakeups(source) || left_ns == WAITER_RUNS || waiter->reason <= KSTROBE_SWITCH_PREEMPTED)
		return;

	weight = pick(source, waiter, task, length_until(source, task, left_ns, waiter->woken_ns));
	if (weight)
		sample_waker(this_cpu_ptr(source->samplers), waiter, weight, waiter->woken_ns);
}

static void take_sleeper(struct sampler *sampler, const struct open_wait *open, struct waiter *waiter)
{
	struct task_struct *task = open->task;
	u64 length_ns = length_until(sampler->source, task, waiter->left_ns, open->now_ns), weight;
	struct kstrobe_wait details;

	waiter->left_ns = open->now_ns;
	waiter->reason = switch_reason(false, task, READ_ONCE(task->__state));
	weight = open->is_wanted ? pick(sampler->source, waiter, task, length_ns) : 0;
	if (!weight || !sample_begin_off_cpu(sampler, task, weight, open->now_ns))
		return;

	details = describe(waiter, length_ns, open->now_ns);
	details.runnable_ns = 0;
	details.waker_tid = 0;
	add_futex(&details, task);
	sample_finish(sampler, open->has_memory, &details.section);
}

/* It may be switched in meanwhile, so nothing of the slot is changed but its time. */
static void take_runnable(struct sampler *sampler, const struct open_wait *open, struct waiter *waiter)
{
	bool is_last = sampler->source->capture->flush.is_last;
	u64 left_ns = READ_ONCE(waiter->left_ns);
	struct {
		struct kstrobe_sample sample;
		struct kstrobe_wait details;
	} record = { .sample.flags = KSTROBE_SAMPLE_INCOMPLETE };

	record.sample.weight = length_until(sampler->source, open->task, left_ns, open->now_ns);
	record.details = describe(waiter, record.sample.weight, open->now_ns);
	if (!record.sample.weight || (!is_last && record.details.runnable_ns < RUNNABLE_PATIENCE_NS) ||
	    cmpxchg(&waiter->left_ns, left_ns, open->now_ns) != left_ns)
		return;

	record.sample.cgroup_id = cgroup_id(task_dfl_cgroup(open->task));
	sample_describe_task(sampler->source->capture, open->task, &record.sample.task);
	sample_write_bare(sampler, &record.sample, sizeof(record), open->now_ns);
}

static void take_open_wait(struct sampler *sampler, const struct open_wait *open)
{
	struct waiter *waiter = claim(sampler->source, open->task);

	make_ready(sampler);
	if (!waiter)
		return;
	if (open->is_asleep)
		take_sleeper(sampler, open, waiter);
	else if (open->is_wanted && !(sampler->source->request.flags & KSTROBE_SOURCE_ONLY_FUTEXES))
		take_runnable(sampler, open, waiter);
}

/* A wait that is still open has no waker. */
static bool wait_flush(struct source *source)
{
	return follows_wakeups(source) || open_waits_visit(source, take_open_wait);
}

static int wait_init(struct source *source)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu_ptr(source->samplers, cpu)->wait.finish = IRQ_WORK_INIT_HARD(on_interrupt);
	source_take_frequency_as_time(source);
	return 0;
}

static int wait_start(struct source *source)
{
	int err = wait_table_init(&source->waits);

	/* Until both probes are there, a thread that we have not seen leave has not waited. */
	source->start_ns = U64_MAX;
	err = err ?: hook_attach(&source->hooks[0], sched_switch, on_switch, source);
	err = err ?: hook_attach(&source->hooks[1], sched_waking, on_waking, source);
	WRITE_ONCE(source->start_ns, ktime_get_mono_fast_ns());
	return err;
}

static void wait_stop(struct source *source)
{
	int cpu;

	hook_detach(&source->hooks[1]);
	hook_detach(&source->hooks[0]);
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(source->samplers, cpu)->wait.finish);
	wait_table_deinit(&source->waits);
}

const struct source_operations wait_operations = {
	.init = wait_init,
	.start = wait_start,
	.flush = wait_flush,
	.stop = wait_stop,
};
