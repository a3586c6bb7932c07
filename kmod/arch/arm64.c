// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/stacktrace.h>
#include <uapi/kstrobe.h>

#include "arch/arch.h"

/* The only exported unwinder starts from here, so the frames of the interrupt and of this module must be dropped. */
void arch_walk_kernel_stack(struct pt_regs *regs, struct stack *stack)
{
	unsigned long *frames = (unsigned long *)stack->frames;
	unsigned int count = stack_trace_save(frames, stack->limit, 0);
	unsigned int first = 0;

	while (first < count && (regs ? frames[first] != regs->pc : within_module(frames[first], THIS_MODULE)))
		first++;

	if (first == count) {
		stack->flags = KSTROBE_SAMPLE_KERNEL_INCOMPLETE;
		if (regs)
			frames[stack->count++] = regs->pc;
		return;
	}

	if (count == stack->limit)
		stack->flags = KSTROBE_SAMPLE_KERNEL_TRUNCATED;
	stack->count = count - first;
	memmove(frames, frames + first, stack->count * sizeof(*frames));
}

u32 arch_save_user_registers(struct pt_regs *regs, u64 *to)
{
	memcpy(to, regs->regs, sizeof(regs->regs));
	to[ARRAY_SIZE(regs->regs)] = regs->sp;
	return KSTROBE_MACHINE_ARM64;
}
