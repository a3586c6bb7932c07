/* SPDX-License-Identifier: GPL-2.0 */
/* The callers and callees of one function. An inlined function is called by the one that it was inlined into. */
#pragma once

#include "lib/call_tree.h"

struct neighbour {
	const struct frame *frame;
	guint64 total; /* of the stacks that hold this call; each counts once, however often the call recurs in it */
};

typedef struct neighbours {
	struct amount self;
	guint64 total;		   /* of the stacks that hold the function, in the view's measure */
	guint64 whole;		   /* of the series */
	GArray *callers, *callees; /* of struct neighbour, the largest first */
	CallTree *tree;
} Neighbours;

/*
 * @name is as `function ==` takes it, and all functions that answer to it count as one. @view has no keys but the
 * function. If no stack has it, the total is 0.
 */
Neighbours *neighbours_create(const Profile *profile, const struct series *series, const struct view *view,
			      const char *name, GError **error);
void neighbours_destroy(Neighbours *neighbours);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Neighbours, neighbours_destroy)
