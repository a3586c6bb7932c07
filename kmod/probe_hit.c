// SPDX-License-Identifier: GPL-2.0
#include <linux/jiffies.h>

#include "probe_hit.h"
#include "probe_sums.h"
#include "sample.h"

/* However thinly it is sampled, a probe has a record this often. So a rare one is exact, and the budget recovers. */
#define MAX_SILENCE_JIFFIES (HZ / 10)

/* Reading the clock is much of a plain hit's cost, so one in this many is timed for all. */
#define TIMED_HITS 16

#define STACKS_OR_SAMPLING (KSTROBE_PROBE_KERNEL_STACK | KSTROBE_PROBE_USER_STACK | KSTROBE_PROBE_MAY_SAMPLE)

static DEFINE_PER_CPU(bool, is_in_probe);

/* Interrupts are off. */
static __always_inline bool try_enter(void)
{
	if (unlikely(__this_cpu_read(is_in_probe)))
		return false;
	__this_cpu_write(is_in_probe, true);
	barrier();
	return true;
}

static __always_inline void leave(void)
{
	barrier();
	__this_cpu_write(is_in_probe, false);
}

static noinline void give_up(struct probe *probe)
{
	WRITE_ONCE(probe->is_detached, true);
	irq_work_queue(&probe->site->set->too_fast);
}

static __always_inline void watch_rate(struct probe *probe, struct probe_cpu *cpu)
{
	if (!probe->request.max_rate_hz || current->tgid == probe->ignored_tgid)
		return;
	if (unlikely(jiffies - cpu->second_jiffies >= HZ)) {
		cpu->second_jiffies = jiffies;
		cpu->reached = 0;
	}
	if (unlikely(++cpu->reached >= probe->request.max_rate_hz))
		give_up(probe);
}

static __always_inline bool is_wanted(const struct probe *probe, const struct sampler *sampler)
{
	return current->tgid != probe->ignored_tgid && sample_is_wanted(sampler);
}

static u32 describe(struct probe_record *record, u32 probe, u32 words)
{
	record->hit.section =
		(struct kstrobe_section){ sizeof(record->hit) + words * sizeof(u64), KSTROBE_SECTION_PROBE };
	record->hit.probe = probe;
	return sizeof(record->front) + record->hit.section.size;
}

/* Of the values that are in the sampler's record. */
static bool write_bare(struct sampler *sampler, u32 probe, u32 words, u64 weight, bool may_wait)
{
	struct probe_record *record = sampler->probe.record;
	u32 bytes = describe(record, probe, words);

	if (may_wait && !ring_has_room(sampler->ring, bytes))
		return false;
	record->front.weight = weight;
	sample_write_bare(sampler, &record->front, bytes, ktime_get_mono_fast_ns());
	return true;
}

/* The new values and those that make way change places, since a record is written from the sampler's. */
static noinline void add_slowly(struct sampler *sampler, struct probe_sum *first, u32 probe, u32 words)
{
	u64 *values = sampler->probe.record->values;
	struct probe_sum *sum = sums_search(first, probe, values, words);

	if (!sum_is_of(sum, probe, values, words)) {
		for (u32 i = 0; i < max(words, sum->words); i++)
			swap(sum->values[i], values[i]);
		if (sum->weight)
			write_bare(sampler, sum->probe, sum->words, sum->weight, false);
		sum->weight = 0;
		sum->probe = probe;
		sum->words = words;
	}
	sum->weight++;
}

static __always_inline void add_to_sum(struct sampler *sampler, u32 probe, u32 words)
{
	const u64 *values = sampler->probe.record->values;
	struct probe_sum *first = sums_first_place(sampler->probe.sums, probe, values, words);

	if (likely(sum_is_of(first, probe, values, words)))
		first->weight++;
	else
		add_slowly(sampler, first, probe, words);
}

/* At random, so that it cannot lock onto calls that come in turns. */
static bool is_picked(struct sampler *sampler, const struct probe_cpu *cpu)
{
	/* The largest record takes half a ring. A hit that is not picked keeps its weight, unlike one that is lost. */
	if (!ring_has_room(sampler->ring, sampler->ring->bytes / 2))
		return false;
	return !sampler->budget.shift || jiffies - cpu->written_jiffies >= MAX_SILENCE_JIFFIES ||
	       !pacer_random_below(&sampler->pacer, BIT_ULL(sampler->budget.shift));
}

static noinline void write_hit(const struct probe *probe, struct sampler *sampler, const struct hit *hit, u32 words)
{
	struct probe_record *record = sampler->probe.record;
	struct probe_cpu *cpu = this_cpu_ptr(probe->cpus);
	u32 flags = probe->request.flags, parts = 0;
	u64 now_ns;

	cpu->unwritten++;
	if ((flags & KSTROBE_PROBE_MAY_SAMPLE) && !is_picked(sampler, cpu))
		return;

	if (flags & KSTROBE_PROBE_KERNEL_STACK)
		parts |= SAMPLE_KERNEL_STACK;
	if (flags & KSTROBE_PROBE_USER_STACK)
		parts |= SAMPLE_USER_STACK;
	if (hit->is_at_entry && !(flags & KSTROBE_PROBE_IN_BODY))
		parts |= SAMPLE_AT_ENTRY;

	now_ns = ktime_get_mono_fast_ns();
	describe(record, probe->index, words);
	sample_take_parts(sampler, hit->regs, parts, cpu->unwritten, now_ns, &record->hit.section);
	/* The sample path counts those that the budget has thinned. */
	if (cpu->unwritten > 1 && !sampler->budget.shift)
		WRITE_ONCE(sampler->throttled, sampler->throttled + 1);
	cpu->unwritten = 0;
	cpu->written_jiffies = jiffies;

	if (flags & KSTROBE_PROBE_MAY_SAMPLE)
		sample_charge(sampler, now_ns, 0);
	else
		sample_add_cost(sampler, now_ns, ktime_get_mono_fast_ns(), 0);
}

/* The common hit of a script's, which is never sampled. */
static noinline void write_plain_hit(const struct probe *probe, struct sampler *sampler, u32 words)
{
	struct probe_record *record = sampler->probe.record;
	u64 now_ns = ktime_get_mono_fast_ns();

	describe(record, probe->index, words);
	sample_take_frameless(sampler, 1, now_ns, &record->hit.section);
	if (unlikely(this_cpu_ptr(probe->cpus)->hits % TIMED_HITS == 0))
		sample_add_cost(sampler, TIMED_HITS * now_ns, TIMED_HITS * ktime_get_mono_fast_ns(), 0);
}

static noinline bool save(const struct probe *probe, const struct probe_record *record)
{
	struct thread_row *row = thread_table_claim(&probe->site->set->threads);

	for (unsigned int i = 0; row && i < probe->request.fetch_count; i++)
		if (probe->request.fetches[i].flags & KSTROBE_FETCH_SAVE)
			row->slots[probe->request.fetches[i].slot] = record->numbers[i];
	return row;
}

static __always_inline void run(struct probe *probe, struct sampler *sampler, struct hit *hit)
{
	struct probe_cpu *cpu = this_cpu_ptr(probe->cpus);
	int words = -1;

	if (is_wanted(probe, sampler))
		words = probe->request.fetch_count ? fetch_values(probe, hit, sampler->probe.record) : 0;
	if (unlikely(hit->faulted))
		return;
	/* A call counts at its entry, since it may never return. */
	if (!probe->is_return)
		watch_rate(probe, cpu);
	if (words < 0)
		return;
	if (unlikely(probe->saves) && !save(probe, sampler->probe.record)) {
		hit_miss(probe);
		return;
	}

	WRITE_ONCE(cpu->hits, cpu->hits + 1);
	if (probe->request.flags & KSTROBE_PROBE_UNRECORDED)
		return;
	if (probe->request.flags & KSTROBE_PROBE_SUM)
		add_to_sum(sampler, probe->index, words);
	else if (!(probe->request.flags & STACKS_OR_SAMPLING))
		write_plain_hit(probe, sampler, words);
	else
		write_hit(probe, sampler, hit, words);
}

/* Interrupts are off. Returns the sampler if the probe is to run, and leave() must then follow. */
static __always_inline struct sampler *enter(const struct probe *probe)
{
	struct sampler *sampler = this_cpu_ptr(probe->source->samplers);

	if (unlikely(!READ_ONCE(sampler->active) || READ_ONCE(probe->is_detached)))
		return NULL;
	if (try_enter())
		return sampler;
	hit_miss(probe);
	return NULL;
}

void hit_probe(struct probe *probe, struct hit *hit)
{
	struct sampler *sampler;
	unsigned long flags;

	local_irq_save(flags);
	sampler = enter(probe);
	if (sampler) {
		run(probe, sampler, hit);
		leave();
	}
	local_irq_restore(flags);
}

bool hit_entry(struct probe *probe, struct hit *hit, struct call *call)
{
	bool wants_return = false;
	struct sampler *sampler;
	unsigned long flags;

	local_irq_save(flags);
	sampler = enter(probe);
	if (sampler) {
		wants_return = is_wanted(probe, sampler);
		if (wants_return && (probe->request.flags & KSTROBE_PROBE_PAIR)) {
			fetch_entry_values(probe, hit, call);
			call->start_ns = ktime_get_mono_fast_ns();
		}
		if (!hit->faulted)
			watch_rate(probe, this_cpu_ptr(probe->cpus));
		leave();
	}
	local_irq_restore(flags);
	return wants_return;
}

void hit_in_vain(struct probe *probe)
{
	unsigned long flags;

	if (READ_ONCE(probe->is_detached))
		return;
	local_irq_save(flags);
	watch_rate(probe, this_cpu_ptr(probe->cpus));
	local_irq_restore(flags);
}

static bool flush_sums(struct sampler *sampler, bool may_wait)
{
	struct probe_sums *sums = sampler->probe.sums;

	for (size_t i = 0; sums && i < ARRAY_SIZE(sums->places); i++) {
		struct probe_sum *sum = &sums->places[i];

		if (!sum->weight)
			continue;
		memcpy(sampler->probe.record->values, sum->values, sizeof(sum->values));
		if (!write_bare(sampler, sum->probe, sum->words, sum->weight, may_wait))
			return false;
		sum->weight = 0;
	}
	return true;
}

static bool flush_unwritten(struct sampler *sampler, bool may_wait)
{
	const struct probe_set *set = sampler->source->capture->probes;

	for (u32 i = 0; i < set->count; i++) {
		struct probe_cpu *cpu = this_cpu_ptr(set->probes[i]->cpus);

		if (cpu->unwritten && !write_bare(sampler, i, 0, cpu->unwritten, may_wait))
			return false;
		cpu->unwritten = 0;
	}
	return true;
}

bool hit_flush(struct sampler *sampler, bool may_wait)
{
	bool is_through = false;
	unsigned long flags;

	local_irq_save(flags);
	if (try_enter()) {
		is_through = flush_sums(sampler, may_wait) && flush_unwritten(sampler, may_wait);
		leave();
	}
	local_irq_restore(flags);
	return is_through;
}
