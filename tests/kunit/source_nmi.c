// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for source_counter.c on a machine with no PMU. Whatever counter is asked for, each NMI is one event and
 * gives one sample, as an overflow would. It serves one source at a time.
 */
#include <linux/module.h>
#include <asm/nmi.h>

#include "sample.h"

#define HANDLER_NAME "kstrobe"

static struct source *listener;

/* QEMU's NMIs reach the first CPU alone, so plain counts will do. */
static unsigned int taken, inside_another_sample;
module_param(taken, uint, 0444);
module_param(inside_another_sample, uint, 0444);

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct sampler *sampler = this_cpu_ptr(listener->samplers);
	u64 now_ns = ktime_get_mono_fast_ns();
	struct source *other;

	if (!READ_ONCE(sampler->active) || !sample_is_wanted(sampler))
		return NMI_HANDLED;

	taken += !!in_nmi();
	for_each_source(other, listener->capture)
		inside_another_sample += READ_ONCE(this_cpu_ptr(other->samplers)->busy);

	sample_take(sampler, regs, 1, now_ns, NULL);
	sample_charge(sampler, now_ns, 0);
	return NMI_HANDLED;
}

static int nmi_start(struct source *source)
{
	if (cmpxchg(&listener, NULL, source))
		return -EBUSY;
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, HANDLER_NAME);
}

static void nmi_stop(struct source *source)
{
	if (listener != source)
		return;
	unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
	WRITE_ONCE(listener, NULL);
}

const struct source_operations counter_operations = {
	.start = nmi_start,
	.stop = nmi_stop,
};
