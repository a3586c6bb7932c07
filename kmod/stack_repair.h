/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A return probe, whoever's it is, replaces a return address on the user stack with that of a trampoline. These put the
 * true one into a sample. @task has current->mm, and is either current or kept from running.
 */
#ifndef KSTROBE_STACK_REPAIR_H
#define KSTROBE_STACK_REPAIR_H

#include <linux/ptrace.h>
#include <linux/sched.h>

#include "stack.h"

static inline void *stack_needs_repair(const struct task_struct *task)
{
#ifdef CONFIG_UPROBES
	return READ_ONCE(task->utask);
#else
	return NULL;
#endif
}

/* The trampoline begins a page of its own, whose address modules are not told. */
static inline bool stack_may_be_trampoline(unsigned long address)
{
	return address && IS_ALIGNED(address, PAGE_SIZE);
}

/* @stack is the result of stack_user_walk() on @regs. */
void stack_repair_frames(struct task_struct *task, struct pt_regs *regs, struct stack *stack);

/* @copy holds @bytes of the stack, from @start on. */
void stack_repair_copy(struct task_struct *task, struct pt_regs *regs, unsigned long start, u8 *copy, u32 bytes);

/* Where a function that has no frame yet returns to: as it stands, and repaired. It is 0 if it cannot be read. */
unsigned long stack_read_caller(struct pt_regs *regs);
unsigned long stack_repair_caller(struct task_struct *task, struct pt_regs *regs);

/* At any instruction. */
unsigned long stack_repair_link_register(struct task_struct *task, struct pt_regs *regs);

#endif
