/* SPDX-License-Identifier: GPL-2.0 */
/* Walks a user stack in current->mm by frame pointers, in any context. Nothing that it reads is trusted. */
#ifndef KSTROBE_STACK_USER_H
#define KSTROBE_STACK_USER_H

#include <linux/ptrace.h>

#include "compat/compat.h"
#include "stack.h"

/* In an exec, the registers are the old program's until the new one's memory has its code. */
static inline bool stack_user_exists(const struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING)) &&
	       !(task->in_execve && !task->mm->start_code);
}

/* @regs are user registers, and current->mm is set. The first frame is always their instruction pointer. */
void stack_user_walk(struct pt_regs *regs, struct stack *stack);

#endif
