/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KSTROBE_STACK_H
#define KSTROBE_STACK_H

#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/types.h>

/* The kernel keeps other mappings at least this far below the main stack. */
#define MAIN_STACK_BYTES SZ_128M

/* A walk's caller sets frames and limit, which is at least 1, and zeroes the rest. */
struct stack {
	u64 *frames;
	u32 limit;
	u32 count;
	u32 flags;		  /* KSTROBE_SAMPLE_ values */
	unsigned long last_frame; /* where a user walk found its last return address */
};

/* Makes @caller the second frame, unless it is 0, and says so. A full stack loses its outermost. */
static inline bool stack_add_caller(struct stack *stack, unsigned long caller, u32 truncated_flag)
{
	if (!caller || !stack->count || stack->limit < 2)
		return false;
	if (stack->count == stack->limit)
		stack->flags = truncated_flag;
	else
		stack->count++;
	memmove(stack->frames + 2, stack->frames + 1, (stack->count - 2) * sizeof(*stack->frames));
	stack->frames[1] = caller;
	return true;
}

#endif
