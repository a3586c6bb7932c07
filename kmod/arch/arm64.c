// SPDX-License-Identifier: GPL-2.0
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <asm/irq_regs.h>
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

static unsigned long __no_sanitize_address return_address_of(const unsigned long *record)
{
	return record[1] | ~arch_user_address_mask();
}

/*
 * Compilers differ on whether a frame's record lies above its variables or below. But of the return addresses up to
 * there, the one that follows the start of @function most closely is in it.
 */
void __no_sanitize_address arch_make_caller_regs(struct pt_regs *regs, const void *function, const void *local)
{
	const unsigned long *record = __builtin_frame_address(0), *next;
	unsigned long nearest = ULONG_MAX;

	*regs = (struct pt_regs){ .pstate = PSR_MODE_EL1h };
	for (; (const void *)record < local && (next = (const unsigned long *)record[0]) > record; record = next) {
		unsigned long distance = return_address_of(record) - (unsigned long)function;

		if (distance < nearest) {
			nearest = distance;
			regs->pc = return_address_of(next);
		}
	}
}

/* No unwinder for other tasks is exported everywhere. The chain ends at the record in the task's registers. */
void __no_sanitize_address arch_walk_off_cpu_stack(struct task_struct *task, struct stack *stack)
{
	unsigned long floor = (unsigned long)task_stack_page(task), record = thread_saved_fp(task);
	unsigned long last = (unsigned long)&task_pt_regs(task)->stackframe;

	stack->frames[stack->count++] = thread_saved_pc(task);
	while (record >= floor && record < last && IS_ALIGNED(record, sizeof(long))) {
		if (stack->count == stack->limit) {
			stack->flags = KSTROBE_SAMPLE_KERNEL_TRUNCATED;
			return;
		}
		/* The upper bits may hold a pointer authentication code. */
		stack->frames[stack->count++] = ((unsigned long *)record)[1] | ~arch_user_address_mask();
		floor = record + 2 * sizeof(long);
		record = *(unsigned long *)record;
	}

	/* A task that has never run has no chain. */
	if (record && record != last)
		stack->flags = KSTROBE_SAMPLE_KERNEL_INCOMPLETE;
}

/* Nothing marks a softirq that follows an interrupt, so one that breaks into a system call passes for that call's. */
bool arch_walk_cause(struct stack *stack)
{
	struct pt_regs *interrupted = in_hardirq() ? get_irq_regs() : NULL;

	arch_walk_kernel_stack(NULL, stack);
	for (u32 i = 0; interrupted && i < stack->count; i++)
		if (stack->frames[i] == interrupted->pc)
			stack->count = i;
	if (in_hardirq())
		return true;
	return in_serving_softirq() && (is_idle_task(current) || (current->mm && !in_syscall(task_pt_regs(current))));
}

unsigned long arch_unwalked_kernel_caller(struct pt_regs *regs)
{
	unsigned long caller = regs->regs[ARCH_LINK_REGISTER];
#if defined(CONFIG_KRETPROBES) && !defined(CONFIG_KRETPROBE_ON_RETHOOK)
	struct kretprobe_instance *instance;

	/* Each return probe on this call has put a trampoline in the register. The first has what was there. */
	llist_for_each_entry(instance, current->kretprobe_instances.first, llist) {
		if ((unsigned long)instance->fp != frame_pointer(regs))
			break;
		caller = (unsigned long)instance->ret_addr;
	}
#endif
	return caller | ~arch_user_address_mask();
}

unsigned long arch_register(struct pt_regs *regs, unsigned int number)
{
	if (number < ARRAY_SIZE(regs->regs))
		return regs->regs[number];
	return number == ARRAY_SIZE(regs->regs) ? regs->sp : regs->pc;
}

u32 arch_save_user_registers(struct pt_regs *regs, u64 *to)
{
	memcpy(to, regs->regs, sizeof(regs->regs));
	to[ARRAY_SIZE(regs->regs)] = regs->sp;
	return KSTROBE_MACHINE_ARM64;
}
