// SPDX-License-Identifier: GPL-2.0
#include "counter.h"
#include "sample.h"

/* The event is disabled. */
static struct perf_event *create_event(const struct source *source, struct counter_kind kind, unsigned int cpu)
{
	const struct kstrobe_source *request = &source->request;
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = request->event_type,
		.config = request->event_config,
		.sample_period = kind.period,
		.sample_type = source->branch_sample_type ? PERF_SAMPLE_BRANCH_STACK : 0,
		.branch_sample_type = source->branch_sample_type,
		.exclude_user = !!(request->flags & KSTROBE_SOURCE_EXCLUDE_USER),
		.exclude_kernel = !!(request->flags & KSTROBE_SOURCE_EXCLUDE_KERNEL),
		.exclude_hv = !!(request->flags & KSTROBE_SOURCE_EXCLUDE_KERNEL),
		.disabled = 1,
		.pinned = 1, /* never shared in turns with other events, so weights need no scaling */
		.wakeup_events = 1,
	};

	return perf_event_create_kernel_counter(&attributes, cpu, NULL, kind.handler,
						per_cpu_ptr(source->samplers, cpu));
}

static void release_event(struct sampler *sampler)
{
	struct perf_event *event = sampler->counter.event;

	if (!event)
		return;
	WRITE_ONCE(sampler->counter.event, NULL);
	/* A source that counts may be reading it. */
	if (sampler->counts && sampler->source->started)
		synchronize_rcu();
	perf_event_release_kernel(event);
}

/* A pinned event that finds no counter says so only through its state. */
static bool is_evicted(const struct sampler *sampler)
{
	return sampler->counter.event && READ_ONCE(sampler->counter.event->state) == PERF_EVENT_STATE_ERROR;
}

/* Going offline, or a suspend, ends a CPU's event for good. It is 0 until the CPU has been online. */
static u32 generation_of(const struct capture *capture, unsigned int cpu)
{
	u32 arrivals = READ_ONCE(capture->cpus[cpu].generation);

	return arrivals ? arrivals + READ_ONCE(capture->resumes) : 0;
}

/* Makes sure that @cpu counts, if it is online. */
static int arm_cpu(struct source *source, struct counter_kind kind, unsigned int cpu)
{
	const struct capture_cpu *state = &source->capture->cpus[cpu];
	struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);
	struct perf_event *event;
	u32 generation;

	/* Pairs with the release in cpu_comes_online(). */
	if (!smp_load_acquire(&state->online))
		return 0;

	generation = generation_of(source->capture, cpu);
	if (sampler->counter.generation != generation)
		release_event(sampler);

	if (!sampler->counter.event) {
		event = create_event(source, kind, cpu);
		if (IS_ERR(event))
			return READ_ONCE(state->online) ? PTR_ERR(event) : 0;
		sampler->counter.generation = generation;
		sampler->counter.last_count = 0;
		/* Pairs with the acquire in source_count.c. */
		smp_store_release(&sampler->counter.event, event);
	}

	if (READ_ONCE(sampler->counter.event->state) <= PERF_EVENT_STATE_OFF)
		perf_event_enable(sampler->counter.event);
	return is_evicted(sampler) ? -EBUSY : 0;
}

int counters_check(const struct source *source, struct counter_kind kind)
{
	struct perf_event *trial = create_event(source, kind, raw_smp_processor_id());

	if (!IS_ERR(trial))
		return perf_event_release_kernel(trial);
	/* ENODEV may only mean that the CPU has just gone offline, which START allows for. */
	if (PTR_ERR(trial) == -ENODEV)
		return 0;
	return PTR_ERR(trial) == -EOPNOTSUPP || PTR_ERR(trial) == -EINVAL ? -ENOENT : PTR_ERR(trial);
}

int counters_start(struct source *source, struct counter_kind kind)
{
	int cpu, err;

	for_each_possible_cpu(cpu) {
		err = arm_cpu(source, kind, cpu);
		if (err)
			return err;
	}
	return 0;
}

void counters_repair(struct source *source, struct counter_kind kind)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);
		u32 generation = sampler->counter.generation;
		bool evicted = is_evicted(sampler);

		/* No handler writes to this tally. A count is short of what came before a new event. */
		if (arm_cpu(source, kind, cpu) || evicted ||
		    (sampler->counts && generation != sampler->counter.generation))
			sample_count(&sampler->lost[KSTROBE_LOSS_NO_PMU], 0);
	}
}

void counters_stop(struct source *source)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);

		/* A CPU may have come online, with no repair since. */
		if (is_evicted(sampler) ||
		    (sampler->counts && sampler->counter.generation != generation_of(source->capture, cpu)))
			sample_count(&sampler->lost[KSTROBE_LOSS_NO_PMU], 0);
		release_event(sampler);
	}
}
