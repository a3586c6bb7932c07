// SPDX-License-Identifier: GPL-2.0
/* A perf event on each CPU: overflow of a PMU's counter, or a software event such as a page fault. */
#include <linux/perf_event.h>

#include "arch/arch.h"
#include "sample.h"
#include "stack_user.h"

/* Short enough that a rare event reaches it. A frequent one doubles it to its own rate within a few samples. */
#define FIRST_PMU_PERIOD 10000
/* For taking the interrupt, which the handler cannot time. */
#define INTERRUPT_COST_NS 1500
/* What perf puts in hw.interrupts when it pauses an event until the next tick. */
#define PERF_PAUSED U64_MAX

static bool is_software(const struct source *source)
{
	return source->request.event_type == PERF_TYPE_SOFTWARE;
}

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

static void finish_sample(struct irq_work *work)
{
	struct sampler *sampler = container_of(work, struct sampler, counter.finish);
	u64 now_ns = ktime_get_mono_fast_ns();

	sample_finish(sampler, sampler->counter.task == current, NULL);
	sample_charge(sampler, now_ns, INTERRUPT_COST_NS);
}

/*
 * If PMU handlers are slow on average, perf lowers perf_event_max_sample_rate for the whole host, for good. So user
 * memory is read in an interrupt that follows at once. With interrupts off it could come too late, after a switch.
 */
static void take_sample(struct sampler *sampler, struct pt_regs *regs, u64 weight, u64 now_ns)
{
	if (!stack_user_exists() || !arch_had_interrupts_on(regs)) {
		sample_take(sampler, regs, weight, now_ns, NULL);
	} else if (sample_begin(sampler, regs, weight, now_ns)) {
		sampler->counter.task = current;
		irq_work_queue(&sampler->counter.finish);
	}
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
		take_sample(sampler, regs, weight, now_ns);
	if (unlikely(event->hw.interrupts == PERF_PAUSED))
		sample_count(&sampler->lost[KSTROBE_LOSS_PMU_LIMIT], 0);
	pacer_adapt(&sampler->pacer, weight, sampler->budget.shift, now_ns);
	sample_charge(sampler, now_ns, INTERRUPT_COST_NS);

	/* perf_event_period() sleeps. This is the field that perf's own frequency mode sets from here. */
	event->hw.sample_period = pmu_period(pacer_next_overflow(&sampler->pacer, sampler->budget.shift));
}

/* The event is disabled. */
static struct perf_event *create_event(const struct source *source, unsigned int cpu)
{
	const struct kstrobe_source *request = &source->request;
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = request->event_type,
		.config = request->event_config,
		.sample_period = is_software(source) ? 1 : pmu_period(request->period ?: source->first_period),
		.exclude_user = !!(request->flags & KSTROBE_SOURCE_EXCLUDE_USER),
		.exclude_kernel = !!(request->flags & KSTROBE_SOURCE_EXCLUDE_KERNEL),
		.exclude_hv = !!(request->flags & KSTROBE_SOURCE_EXCLUDE_KERNEL),
		.disabled = 1,
		.pinned = 1, /* never shared in turns with other events, so weights need no scaling */
		.wakeup_events = 1,
	};

	return perf_event_create_kernel_counter(&attributes, cpu, NULL,
						is_software(source) ? on_software_event : on_overflow,
						per_cpu_ptr(source->samplers, cpu));
}

static void release_event(struct sampler *sampler)
{
	if (sampler->counter.event)
		perf_event_release_kernel(sampler->counter.event);
	sampler->counter.event = NULL;
}

/* A pinned event that finds no counter says so only through its state. */
static bool is_evicted(const struct sampler *sampler)
{
	return sampler->counter.event && READ_ONCE(sampler->counter.event->state) == PERF_EVENT_STATE_ERROR;
}

/* Makes sure that @cpu counts, if it is online. */
static int arm_cpu(struct source *source, unsigned int cpu)
{
	const struct capture_cpu *state = &source->capture->cpus[cpu];
	struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);
	struct perf_event *event;
	u32 generation;

	/* Pairs with the release in cpu_comes_online(). */
	if (!smp_load_acquire(&state->online))
		return 0;

	/* Going offline, or a suspend, ended the CPU's event for good. */
	generation = READ_ONCE(state->generation) + READ_ONCE(source->capture->resumes);
	if (sampler->counter.generation != generation)
		release_event(sampler);

	if (!sampler->counter.event) {
		event = create_event(source, cpu);
		if (IS_ERR(event))
			return READ_ONCE(state->online) ? PTR_ERR(event) : 0;
		sampler->counter.event = event;
		sampler->counter.generation = generation;
		sampler->counter.last_count = 0;
	}

	if (READ_ONCE(sampler->counter.event->state) <= PERF_EVENT_STATE_OFF)
		perf_event_enable(sampler->counter.event);
	return is_evicted(sampler) ? -EBUSY : 0;
}

static int counter_init(struct source *source)
{
	struct perf_event *trial;
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu_ptr(source->samplers, cpu)->counter.finish = IRQ_WORK_INIT_HARD(finish_sample);
	if (!is_software(source))
		source->first_period = FIRST_PMU_PERIOD;

	/* ENODEV may only mean that the CPU has just gone offline, which START allows for. */
	trial = create_event(source, raw_smp_processor_id());
	if (!IS_ERR(trial))
		return perf_event_release_kernel(trial);
	if (PTR_ERR(trial) == -ENODEV)
		return 0;
	return PTR_ERR(trial) == -EOPNOTSUPP || PTR_ERR(trial) == -EINVAL ? -ENOENT : PTR_ERR(trial);
}

static int counter_start(struct source *source)
{
	int cpu, err;

	for_each_possible_cpu(cpu) {
		err = arm_cpu(source, cpu);
		if (err)
			return err;
	}
	return 0;
}

static void counter_repair(struct source *source)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);
		bool evicted = is_evicted(sampler);

		/* No handler writes to this tally. */
		if (arm_cpu(source, cpu) || evicted)
			sample_count(&sampler->lost[KSTROBE_LOSS_NO_PMU], 0);
	}
}

static void counter_stop(struct source *source)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);

		if (is_evicted(sampler))
			sample_count(&sampler->lost[KSTROBE_LOSS_NO_PMU], 0);
		release_event(sampler);
		irq_work_sync(&sampler->counter.finish);
	}

	/* Some kernels let the release of a software event overtake its handler, which runs with preemption off. */
	if (is_software(source))
		synchronize_rcu();
}

const struct source_operations counter_operations = {
	.init = counter_init,
	.start = counter_start,
	.repair = counter_repair,
	.stop = counter_stop,
};
