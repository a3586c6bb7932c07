// SPDX-License-Identifier: GPL-2.0
/*
 * Counts for each thread. One counter on each CPU is read at every switch, and its change goes to the outgoing thread.
 * So a thread needs no counter of its own, and none is missed for being new or brief. Each CPU keeps the sums of its
 * recent threads, and writes one out when it needs the place, when the thread exits, and at a flush.
 *
 * All of a CPU's part runs on that CPU with interrupts off.
 */
#include <linux/mm_types.h>
#include <trace/events/sched.h>

#include "counter.h"
#include "sample.h"

#define SET_BITS 6
#define WAYS	 4

struct thread_sum {
	const struct task_struct *task; /* only compared */
	pid_t pid;			/* which exec can change */
	struct {
		struct kstrobe_sample sample;
		struct kstrobe_run run;
	} record;
};

struct thread_counts {
	u64 last_ns; /* 0 until the source has its counters */
	struct thread_sum sums[WAYS << SET_BITS];
};

static bool counts_software(const struct source *source, u64 config)
{
	return counter_is_software(source) && source->request.event_config == config;
}

/* perf counts a switch only after the probe, when the outgoing thread has had its share. */
static bool needs_counter(const struct source *source)
{
	return !counts_software(source, PERF_COUNT_SW_TASK_CLOCK) &&
	       !counts_software(source, PERF_COUNT_SW_CONTEXT_SWITCHES);
}

static u64 read_change(struct sampler *sampler)
{
	/* Pairs with the release in counter.c. */
	struct perf_event *event = smp_load_acquire(&sampler->counter.event);
	u64 before;

	if (!event)
		return 0;
	if (READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE)
		event->pmu->read(event);
	before = sampler->counter.last_count;
	sampler->counter.last_count = local64_read(&event->count);
	return sampler->counter.last_count - before;
}

static void write_sum(struct sampler *sampler, struct thread_sum *sum)
{
	if (!sum->record.run.duration_ns && !sum->record.sample.weight)
		return;
	sum->record.run.section = (struct kstrobe_section){ sizeof(sum->record.run), KSTROBE_SECTION_RUN };
	sample_write_bare(sampler, &sum->record.sample, sizeof(sum->record), sum->record.sample.record.time_ns);
	sum->record.sample.weight = 0;
	sum->record.run.duration_ns = 0;
}

/* Returns false, and keeps the sum, if the ring is full. */
static bool try_write_sum(struct sampler *sampler, struct thread_sum *sum)
{
	if (!ring_has_room(sampler->ring, sizeof(sum->record)))
		return false;
	write_sum(sampler, sum);
	return true;
}

/* The task's own, or else the one with the least run time to write out. */
static struct thread_sum *choose_sum(struct thread_counts *counts, const struct task_struct *task)
{
	struct thread_sum *set = &counts->sums[WAYS * hash_ptr(task, SET_BITS)], *least = set;

	for (struct thread_sum *sum = set; sum < set + WAYS; sum++) {
		if (sum->task == task)
			return sum;
		if (sum->record.run.duration_ns < least->record.run.duration_ns)
			least = sum;
	}
	return least;
}

/* Outside the first pid namespace a thread loses its ids as it exits, so this is done as it arrives too. */
static struct thread_sum *find_sum(struct sampler *sampler, struct task_struct *task)
{
	const struct source *source = sampler->source;
	struct thread_sum *sum = choose_sum(sampler->counts, task);
	u64 cgroup = cgroup_id(task_dfl_cgroup(task));

	if ((is_idle_task(task) && (source->request.flags & KSTROBE_SOURCE_EXCLUDE_IDLE)) ||
	    !filter_passes(&source->capture->filter, task))
		return NULL;

	if (sum->task != task || sum->pid != task->pid || sum->record.sample.cgroup_id != cgroup) {
		write_sum(sampler, sum);
		sum->task = task;
		sum->pid = task->pid;
		sum->record.sample.cgroup_id = cgroup;
		sample_describe_task(source->capture, task, &sum->record.sample.task);
	}
	return sum;
}

/* Gives the current thread all since the last call. Returns its sum, or NULL if it is not wanted. */
static struct thread_sum *charge_current(struct sampler *sampler, u64 switches, u64 now_ns)
{
	u64 run_ns = max_t(s64, now_ns - sampler->counts->last_ns, 0), count = read_change(sampler);
	struct thread_sum *sum = find_sum(sampler, current);
	const struct source *source = sampler->source;

	sampler->counts->last_ns = now_ns;
	if (!sum)
		return NULL;
	if (!needs_counter(source))
		count = counts_software(source, PERF_COUNT_SW_TASK_CLOCK) ? run_ns : switches;
	sum->record.sample.record.time_ns = now_ns;
	sum->record.sample.weight += count;
	sum->record.run.duration_ns += run_ns;
	memcpy(sum->record.sample.task.name, current->comm, sizeof(sum->record.sample.task.name) - 1);
	return sum;
}

static bool is_counting(const struct sampler *sampler)
{
	return READ_ONCE(sampler->active) && sampler->counts->last_ns;
}

static void on_switch(void *data, bool preempted, struct task_struct *previous, struct task_struct *next,
		      unsigned int previous_state)
{
	struct source *source = data;
	struct sampler *sampler = this_cpu_ptr(source->samplers);
	u64 now_ns = ktime_get_mono_fast_ns();
	struct thread_sum *sum;

	if (!is_counting(sampler))
		return;

	sum = charge_current(sampler, 1, now_ns);
	if (sum && (source->request.flags & KSTROBE_SOURCE_EACH_SWITCH)) {
		/* Each step that the budget takes halves the share of the runs that are written. */
		if (!pacer_random_below(&sampler->pacer, BIT_ULL(sampler->budget.shift)))
			try_write_sum(sampler, sum);
		sample_charge(sampler, now_ns, 0);
	}
	if (sum && (previous_state & TASK_DEAD)) {
		write_sum(sampler, sum);
		sum->task = NULL;
	}
	if (source->capture->pid_namespace != &init_pid_ns)
		find_sum(sampler, next);
}

/* Returns false if some sums found no room. */
static bool write_sums(struct sampler *sampler, bool may_wait)
{
	charge_current(sampler, 0, ktime_get_mono_fast_ns());
	for (size_t i = 0; i < ARRAY_SIZE(sampler->counts->sums); i++) {
		if (!may_wait)
			write_sum(sampler, &sampler->counts->sums[i]);
		else if (!try_write_sum(sampler, &sampler->counts->sums[i]))
			return false;
	}
	return true;
}

static bool count_flush_cpu(struct sampler *sampler)
{
	return !is_counting(sampler) || write_sums(sampler, true);
}

/* What came before the probe is nobody's. */
static void forget_past(struct sampler *sampler)
{
	read_change(sampler);
	memset(sampler->counts, 0, sizeof(*sampler->counts));
	sampler->counts->last_ns = ktime_get_mono_fast_ns();
}

static void begin_counting(void *source)
{
	struct sampler *sampler = this_cpu_ptr(((struct source *)source)->samplers);

	/* Not only if it is active, since a CPU that is coming online may have just passed count_start_cpu(). */
	if (READ_ONCE(sampler->counts))
		forget_past(sampler);
}

static int count_allocate_cpu(struct sampler *sampler, gfp_t gfp, int node)
{
	sampler->counts = sampler->counts ?: kvzalloc_node(sizeof(*sampler->counts), gfp, node);
	return sampler->counts ? 0 : -ENOMEM;
}

static void count_start_cpu(struct sampler *sampler)
{
	local_irq_disable();
	if (READ_ONCE(sampler->source->start_ns))
		forget_past(sampler);
	local_irq_enable();
}

/* The sampler is no longer active, so the probe leaves it alone. */
static void count_stop_cpu(struct sampler *sampler)
{
	local_irq_disable();
	if (sampler->counts->last_ns)
		write_sums(sampler, false);
	local_irq_enable();
}

static int count_init(struct source *source)
{
	return needs_counter(source) ? counters_check(source, (struct counter_kind){}) : 0;
}

static int count_start(struct source *source)
{
	int err = hook_attach(&source->hooks[0], sched_switch, on_switch, source);

	if (!err && needs_counter(source))
		err = counters_start(source, (struct counter_kind){});
	if (err)
		return err;

	WRITE_ONCE(source->start_ns, ktime_get_mono_fast_ns());
	on_each_cpu(begin_counting, source, true);
	return 0;
}

static void count_repair(struct source *source)
{
	if (needs_counter(source))
		counters_repair(source, (struct counter_kind){});
}

static void count_stop(struct source *source)
{
	hook_detach(&source->hooks[0]);
	if (needs_counter(source))
		counters_stop(source);
}

const struct source_operations count_operations = {
	.init = count_init,
	.start = count_start,
	.repair = count_repair,
	.flush_cpu = count_flush_cpu,
	.stop = count_stop,
	.allocate_cpu = count_allocate_cpu,
	.start_cpu = count_start_cpu,
	.stop_cpu = count_stop_cpu,
};
