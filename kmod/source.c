// SPDX-License-Identifier: GPL-2.0
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "sample.h"
#include "source.h"

static const struct source_operations *const operations_by_type[] = {
	[KSTROBE_SOURCE_TIMER] = &timer_operations,   [KSTROBE_SOURCE_COUNTER] = &counter_operations,
	[KSTROBE_SOURCE_SWITCH] = &switch_operations, [KSTROBE_SOURCE_WAIT] = &wait_operations,
	[KSTROBE_SOURCE_WAKEUP] = &wait_operations,   [KSTROBE_SOURCE_CONTENTION] = &contention_operations,
	[KSTROBE_SOURCE_COUNT] = &count_operations,   [KSTROBE_SOURCE_PROBE] = &probe_operations,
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

	if (source->operations->deinit)
		source->operations->deinit(source);
	for_each_possible_cpu(cpu) {
		struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);

		program_tracker_deinit(&sampler->programs);
		kvfree(sampler->python_codes);
		kvfree(sampler->counts);
		kvfree(sampler->scratch);
	}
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

struct flush {
	struct source *source;
	bool is_through;
};

static void flush_this_cpu(void *data)
{
	struct flush *flush = data;
	struct sampler *sampler = this_cpu_ptr(flush->source->samplers);

	if (READ_ONCE(sampler->active) && !flush->source->operations->flush_cpu(sampler))
		WRITE_ONCE(flush->is_through, false);
}

bool source_flush(struct source *source)
{
	struct flush flush = { source, true };

	if (!source->started)
		return true;
	if (source->operations->flush)
		return source->operations->flush(source);
	if (source->operations->flush_cpu)
		on_each_cpu(flush_this_cpu, &flush, true);
	return flush.is_through;
}

void source_stop(struct source *source)
{
	bool was_started = source->started;

	source->started = false;
	if (was_started && source->operations->stop)
		source->operations->stop(source);
}

void source_take_frequency_as_time(struct source *source)
{
	if (source->request.frequency_hz)
		source->first_period = NSEC_PER_SEC / source->request.frequency_hz;
	source->adaptive = false;
}

/* After a failure it may be called again. The scratch space comes last, and so shows that all is there. */
static int allocate_sampler(struct sampler *sampler, const struct source *source, int node)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NOWARN;
	const struct capture *capture = source->capture;
	u32 scratch_bytes = sample_max_bytes(capture->user_frames, capture->copies_stacks) + source->section_bytes;

	if (source->operations->allocate_cpu && source->operations->allocate_cpu(sampler, gfp, node))
		return -ENOMEM;
	if (capture->holds_programs && program_tracker_allocate(&sampler->programs, gfp, node))
		return -ENOMEM;
	if (capture->copies_stacks && !sampler->python_codes) {
		sampler->python_codes = kvzalloc_node(sizeof(*sampler->python_codes), gfp, node);
		if (!sampler->python_codes)
			return -ENOMEM;
	}
	sampler->scratch = kvzalloc_node(scratch_bytes, gfp, node);
	return sampler->scratch ? 0 : -ENOMEM;
}

int source_prepare_cpu(struct source *source, unsigned int cpu, struct ring *ring)
{
	struct sampler *sampler = per_cpu_ptr(source->samplers, cpu);
	const struct kstrobe_source *request = &source->request;
	u64 now_ns = ktime_get_mono_fast_ns();

	if (sampler->scratch)
		return 0;
	sampler->source = source;
	if (allocate_sampler(sampler, source, cpu_to_node(cpu)))
		return -ENOMEM;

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

	if (source->operations->start_cpu)
		source->operations->start_cpu(sampler);
	/* A probe that is already attached reads the flag on this same CPU. */
	barrier();
	WRITE_ONCE(sampler->active, true);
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
