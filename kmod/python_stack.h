/* SPDX-License-Identifier: GPL-2.0 */
/* Walks a thread's CPython frames in current->mm, in any context. Nothing that it reads is trusted. */
#ifndef KSTROBE_PYTHON_STACK_H
#define KSTROBE_PYTHON_STACK_H

#include "python_code.h"

static inline u32 python_stack_max_bytes(u32 limit)
{
	return sizeof(struct kstrobe_python_stack) + (limit + 1) * sizeof(struct kstrobe_python_step);
}

/*
 * Writes a section at @to and returns its end, or returns @to if the thread has no frames. It tells @codes of each
 * code object that it meets.
 */
void *python_stack_walk(const struct kstrobe_python *python, unsigned long thread_pointer, struct python_codes *codes,
			void *to, u32 limit);

#endif
