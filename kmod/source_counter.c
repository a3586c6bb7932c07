// SPDX-License-Identifier: GPL-2.0
/* A perf event on each CPU: overflow of a PMU's counter, or a software event such as a page fault. */
#include <linux/slab.h>

#include "arch/arch.h"
#include "branches.h"
#include "counter.h"
#include "sample.h"
#include "stack_user.h"

/* Short enough that a rare event reaches it. A frequent one doubles it to its own rate within a few samples. */
#define FIRST_PMU_PERIOD 10000
/* For taking the interrupt, which the handler cannot time. */
#define INTERRUPT_COST_NS 1500
/* What perf puts in hw.interrupts when it pauses an event until the next tick. */
#define PERF_PAUSED U64_MAX

/* Intel takes a period of 1 on branches as a request to trace them all, with no handler called. */
static u64 pmu_period(u64 wanted)
{
	return max_t(u64, wanted, KSTROBE_MIN_PMU_PERIOD);
}

/* Called for every event, so that the filter comes before the counting and no task is charged with another's. */
static void on_software_event(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct sampler *sampler = event->overflow_handler_context;

	if (sample_is_due(sampler))
		sample_take_counted(sampler, regs, NULL);
}

static const struct kstrobe_section *section_of(const struct sampler *sampler)
{
	return sampler->counter.branches ? &sampler->counter.branches->section : NULL;
}

static void finish_sample(struct irq_work *work)
{
	struct sampler *sampler = container_of(work, struct sampler, counter.finish);
	u64 now_ns = ktime_get_mono_fast_ns();

	sample_finish(sampler, sampler->task == current, section_of(sampler));
	sample_charge(sampler, now_ns, INTERRUPT_COST_NS);
}

/*
 * If PMU handlers are slow on average, perf lowers perf_event_max_sample_rate for the whole host, for good. So user
 * memory is read in an interrupt that follows at once. With interrupts off it could come too late, after a switch.
 */
static void take_sample(struct sampler *sampler, const struct perf_sample_data *data, struct pt_regs *regs, u64 weight,
			u64 now_ns)
{
	/* A sample that is not finished keeps its records, and this one will be lost. */
	if (sampler->counter.branches && !READ_ONCE(sampler->busy))
		branches_copy(sampler->counter.branches, data);

	if (!stack_user_exists(current) || !arch_had_interrupts_on(regs))
		sample_take(sampler, regs, weight, now_ns, section_of(sampler));
	else if (sample_begin(sampler, regs, weight, now_ns))
		irq_work_queue(&sampler->counter.finish);
}

/* In an NMI on x86. */
static void on_overflow(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct sampler *sampler = event->overflow_handler_context;
	u64 now_ns = ktime_get_mono_fast_ns();
	u64 count = local64_read(&event->count);
	/* Not the period: PMUs differ in when a new one takes effect. */
	u64 weight = count - sampler->counter.last_count;

	sampler->counter.last_count = count;
	if (sample_is_wanted(sampler))
		take_sample(sampler, data, regs, weight, now_ns);
	if (unlikely(event->hw.interrupts == PERF_PAUSED))
		sample_count(&sampler->lost[KSTROBE_LOSS_PMU_LIMIT], 0);
	pacer_adapt(&sampler->pacer, weight, sampler->budget.shift, now_ns);
	sample_charge(sampler, now_ns, INTERRUPT_COST_NS);

	/* perf_event_period() sleeps. This is the field that perf's own frequency mode sets from here. */
	event->hw.sample_period = pmu_period(pacer_next_overflow(&sampler->pacer, sampler->budget.shift));
}

static struct counter_kind kind_of(const struct source *source)
{
	if (counter_is_software(source))
		return (struct counter_kind){ 1, on_software_event };
	return (struct counter_kind){ pmu_period(source->request.period ?: source->first_period), on_overflow };
}

/* AMD's BRS takes no request for the kinds of branches. */
static int check_branches(struct source *source)
{
	int err;

	source->section_bytes = sizeof(struct branches);
	source->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE;
	err = counters_check(source, kind_of(source));
	if (err != -ENOENT)
		return err;
	source->branch_sample_type &= ~PERF_SAMPLE_BRANCH_TYPE_SAVE;
	return counters_check(source, kind_of(source));
}

static int counter_init(struct source *source)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu_ptr(source->samplers, cpu)->counter.finish = IRQ_WORK_INIT_HARD(finish_sample);
	if (!counter_is_software(source))
		source->first_period = FIRST_PMU_PERIOD;
	if (source->request.flags & KSTROBE_SOURCE_BRANCHES)
		return check_branches(source);
	return counters_check(source, kind_of(source));
}

static int counter_allocate_cpu(struct sampler *sampler, gfp_t gfp, int node)
{
	if (!(sampler->source->request.flags & KSTROBE_SOURCE_BRANCHES) || sampler->counter.branches)
		return 0;
	sampler->counter.branches = kzalloc_node(sizeof(*sampler->counter.branches), gfp, node);
	return sampler->counter.branches ? 0 : -ENOMEM;
}

static void counter_deinit(struct source *source)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kfree(per_cpu_ptr(source->samplers, cpu)->counter.branches);
}

static int counter_start(struct source *source)
{
	return counters_start(source, kind_of(source));
}

static void counter_repair(struct source *source)
{
	counters_repair(source, kind_of(source));
}

static void counter_stop(struct source *source)
{
	int cpu;

	counters_stop(source);
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(source->samplers, cpu)->counter.finish);

	/* Some kernels let the release of a software event overtake its handler, which runs with preemption off. */
	if (counter_is_software(source))
		synchronize_rcu();
}

const struct source_operations counter_operations = {
	.init = counter_init,
	.start = counter_start,
	.repair = counter_repair,
	.stop = counter_stop,
	.deinit = counter_deinit,
	.allocate_cpu = counter_allocate_cpu,
};
