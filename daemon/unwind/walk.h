/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walks a sample's copy of its stack, changing frame by frame between unwind rules and frame pointers, since real
 * programs mix both. Where the copy ends, it joins the chain that the module followed. For one thread at a time.
 */
#pragma once

#include "daemon/capture/sample.h"
#include "daemon/maps/address_space.h"

typedef struct walker Walker;

Walker *walker_create(void);
void walker_destroy(Walker *walker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Walker, walker_destroy)

struct walk {
	/* In: room for this many, at least 1. */
	guint64 *frames, *stack_pointers;
	guint limit;
	gboolean can_wait; /* else a file that is not yet settled is taken to have no rules */

	/* Out. As in a sample, each frame but the first is one byte past its instruction. */
	guint count;
	guint placed;	     /* how many have a stack pointer */
	guint32 flags;	     /* KSTROBE_SAMPLE_TRUNCATED or _INCOMPLETE */
	MappedFile *awaited; /* if set, the walk stopped at this file, and must be made again once it is settled */
	MappedFile *python;  /* an interpreter that it passed through, or NULL */
};

/* FALSE if the sample has no registers of a machine that we know. It must have a user frame. */
gboolean walker_walk(Walker *walker, const struct kstrobe_sample *sample, const AddressSpace *space, struct walk *walk);
