// SPDX-License-Identifier: GPL-2.0
/*
 * Drives source_counter.c on a machine with no PMU. Whatever counter is asked for, each NMI is one event, and takes
 * a sample the way that an overflow does. It serves one source at a time. Its branch records are made up: the
 * instruction that was interrupted has jumped to itself four times.
 */
#include <linux/module.h>
#include <asm/nmi.h>

#include "source.h"

#define counter_operations replaced_operations
extern const struct source_operations replaced_operations;
#include "source_counter.c"
#undef counter_operations

#define HANDLER_NAME "kstrobe"
#define BRANCHES     4

static struct source *listener;

/* QEMU's NMIs reach the first CPU alone, so plain counts will do. */
static unsigned int taken, inside_another_sample;
module_param(taken, uint, 0444);
module_param(inside_another_sample, uint, 0444);

static const struct perf_sample_data *make_up_branches(const struct pt_regs *regs)
{
	static u64 room[(sizeof(struct perf_branch_stack) + BRANCHES * sizeof(struct perf_branch_entry)) / sizeof(u64)];
	static struct perf_sample_data data = { .sample_flags = PERF_SAMPLE_BRANCH_STACK, .br_stack = (void *)room };

	data.br_stack->nr = BRANCHES;
	for (unsigned int i = 0; i < BRANCHES; i++)
		data.br_stack->entries[i] =
			(struct perf_branch_entry){ .from = regs->ip, .to = regs->ip, .type = PERF_BR_COND };
	return &data;
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct sampler *sampler = this_cpu_ptr(listener->samplers);
	u64 now_ns = ktime_get_mono_fast_ns();
	struct source *other;

	if (!READ_ONCE(sampler->active) || !sample_is_wanted(sampler))
		return NMI_HANDLED;

	taken += !!in_nmi();
	for_each_source(other, listener->capture)
		inside_another_sample += other != listener && READ_ONCE(this_cpu_ptr(other->samplers)->busy);

	take_sample(sampler, make_up_branches(regs), regs, 1, now_ns);
	sample_charge(sampler, now_ns, 0);
	return NMI_HANDLED;
}

static int nmi_init(struct source *source)
{
	source->section_bytes = sizeof(struct branches);
	return 0;
}

static int nmi_start(struct source *source)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu_ptr(source->samplers, cpu)->counter.finish = IRQ_WORK_INIT_HARD(finish_sample);
	if (cmpxchg(&listener, NULL, source))
		return -EBUSY;
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, HANDLER_NAME);
}

static void nmi_stop(struct source *source)
{
	if (listener != source)
		return;
	unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
	counter_stop(source);
	WRITE_ONCE(listener, NULL);
}

const struct source_operations counter_operations = {
	.init = nmi_init,
	.start = nmi_start,
	.stop = nmi_stop,
	.deinit = counter_deinit,
	.allocate_cpu = counter_allocate_cpu,
};
