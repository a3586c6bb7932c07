// SPDX-License-Identifier: GPL-2.0
/* Context switches, sampled on the outgoing task. The probe runs under the run queue's lock. */
#include <linux/mm_types.h>
#include <trace/events/sched.h>

#include "sample.h"
#include "switch_reason.h"

static noinline void take_switch(struct sampler *sampler, u32 reason, struct task_struct *next)
{
	struct kstrobe_switch details = {
		.section = { .size = sizeof(details), .type = KSTROBE_SECTION_SWITCH },
		.reason = reason,
	};

	sample_describe_task(sampler->source->capture, next, &details.next);
	sample_take_counted(sampler, NULL, &details.section);
}

static void on_switch(void *data, bool preempted, struct task_struct *previous, struct task_struct *next,
		      unsigned int previous_state)
{
	struct source *source = data;
	struct sampler *sampler = this_cpu_ptr(source->samplers);

	if (READ_ONCE(sampler->active) && sample_is_due(sampler))
		take_switch(sampler, switch_reason(preempted, previous, previous_state), next);
}

static int switch_start(struct source *source)
{
	return hook_attach(&source->hooks[0], sched_switch, on_switch, source);
}

static void switch_stop(struct source *source)
{
	hook_detach(&source->hooks[0]);
}

const struct source_operations switch_operations = {
	.start = switch_start,
	.stop = switch_stop,
};
