/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KSTROBE_STACK_H
#define KSTROBE_STACK_H

#include <linux/sizes.h>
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

#endif
