/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KSTROBE_STACK_H
#define KSTROBE_STACK_H

#include <linux/types.h>

/* A walk's caller sets frames and limit, which is at least 1, and zeroes the rest. */
struct stack {
	u64 *frames;
	u32 limit;
	u32 count;
	u32 flags; /* KSTROBE_SAMPLE_TRUNCATED or _INCOMPLETE */
};

#endif
