// SPDX-License-Identifier: GPL-2.0
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "sample.h"
#include "source.h"

static const struct source_operations *const operations_by_type[] = {
	[KSTROBE_SOURCE_TIMER] = &timer_operations,
	[KSTROBE_SOURCE_COUNTER] = &counter_operations,
	[KSTROBE_SOURCE_SWITCH] = &switch_operations,
};

struct source *source_create(struct capture *capture, u16 index, const struct kstrobe_source *request)
{
	struct source *source = kzalloc(sizeof(*source), GFP_KERNEL_ACCOUNT);
	int err = -ENOMEM;

	if (!source)
		return ERR_PTR(err);
	source->capture = capture;
	source->index = index;
	source->request = *request;
	source->operations = operations_by_type[request->type];
	source->first_period = 1;
	source->adaptive = request->frequency_hz;

	source->samplers = alloc_percpu_gfp(struct sampler, GFP_KERNEL_ACCOUNT);
	if (!source->samplers)
		goto free_source;
	err = source->operations->init ? source->operations->init(source) : 0;
	if (err)
		goto free_samplers;
	return source;

free_samplers:
	free_percpu(source->samplers);
free_source:
	kfree(source);
	return ERR_PTR(err);
}

void source_destroy(struct source *source)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kvfree(per_cpu_ptr(source->samplers, cpu)->scratch);
	free_percpu(source->samplers);
	kfree(source);
}

int source_start(struct source *source)
{
	source->started = true;
	return source->operations->start ? source->operations->start(source) : 0;
}

void source_repair(struct source *source)
{
	if (source->started && source->operations->repair)
		source->operations->repair(source);
}

void source_stop(struct source *source)
{
	if (source->started && source->operations->stop)
		source->operations->stop(source);
	source->started = false;
}

int source_prepare_cpu(struct source *source, unsigned int cpu, struct ring *ring)
{
	struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);
	const struct kstrobe_source *request = &source->request;
	u64 now_ns = ktime_get_mono_fast_ns();

	if (sampler->scratch)
		return 0;
	sampler->scratch = kvzalloc_node(sample_max_bytes(source->capture->user_frames),
					 GFP_KERNEL_ACCOUNT | __GFP_NOWARN, cpu_to_node(cpu));
	if (!sampler->scratch)
		return -ENOMEM;

	sampler->source = source;
	sampler->ring = ring;
	budget_init(&sampler->budget, request->budget_ppm, now_ns);
	pacer_init(&sampler->pacer, request->period ?: source->first_period, get_random_u32());
	if (source->adaptive)
		pacer_aim_at_frequency(&sampler->pacer, request->frequency_hz, now_ns);
	sampler->countdown = pacer_next_block(&sampler->pacer, 0);
	return 0;
}

void source_start_cpu(struct source *source, unsigned int cpu)
{
	struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);

	/* A probe that is already attached reads the flag on this same CPU. */
	barrier();
	WRITE_ONCE(sampler->active, true);
	if (source->operations->start_cpu)
		source->operations->start_cpu(sampler);
}

void source_stop_cpu(struct source *source, unsigned int cpu)
{
	struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);

	WRITE_ONCE(sampler->active, false);
	if (source->operations->stop_cpu)
		source->operations->stop_cpu(sampler);
}

static void add_tally(struct kstrobe_tally *sum, const struct kstrobe_tally *part)
{
	sum->samples += READ_ONCE(part->samples);
	sum->weight += READ_ONCE(part->weight);
}

void source_add_stats(const struct source *source, unsigned int cpu, struct kstrobe_stats *stats)
{
	const struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);

	add_tally(&stats->kept, &sampler->kept);
	for (unsigned int cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++)
		add_tally(&stats->lost[cause], &sampler->lost[cause]);
	stats->throttled += READ_ONCE(sampler->throttled);
	stats->cost_ns += READ_ONCE(sampler->cost_ns);
}
