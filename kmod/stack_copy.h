/* SPDX-License-Identifier: GPL-2.0 */
/* The registers and the used part of a user stack in current->mm, from which the reader finishes a walk. */
#ifndef KSTROBE_STACK_COPY_H
#define KSTROBE_STACK_COPY_H

#include <linux/ptrace.h>
#include <uapi/kstrobe.h>

#include "stack.h"

#define STACK_COPY_MAX_BYTES                                                                                         \
	(sizeof(struct kstrobe_registers) + KSTROBE_MAX_REGISTERS * sizeof(u64) + 2 * sizeof(struct kstrobe_stack) + \
	 KSTROBE_MAX_STACK_BYTES)

struct stack_range {
	unsigned long start;
	u32 bytes;
};

/* The copy goes straight into the ring, so its size must be known first. */
struct stack_copy {
	struct task_struct *task;
	struct pt_regs *regs;
	struct stack_range own, interrupted;
	u32 bytes; /* of all its sections; 0 if there are none */
};

/* @walked is the result of stack_user_walk() on @regs. */
void stack_copy_plan(struct stack_copy *copy, struct task_struct *task, struct pt_regs *regs,
		     const struct stack *walked);

/* Fills copy->bytes at @to. A page that is not in memory gives zeros. */
void stack_copy_write(const struct stack_copy *copy, void *to);

#endif
