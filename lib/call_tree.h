/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A series as a tree of named frames, in which stacks that look alike in a view are one. Under the root there is a
 * level for each of the view's labels, and under those the stacks, with inlined functions as frames of their own.
 */
#pragma once

#include "lib/frame.h"
#include "lib/sum.h"
#include "lib/view.h"

#define CALL_TREE_MAX_CALLS (64U << 20)

struct call {
	guint32 frame;
	guint32 depth;
	guint32 end;   /* the index past its last descendant */
	guint32 self;  /* for call_tree_self(); 0 if no stack ends here */
	guint64 total; /* in the view's measure */
};

/* Where in the profile a frame was met. */
struct call_site {
	guint32 frame, location, line;
};

typedef struct call_tree {
	struct call *calls; /* depth first: the root, at depth 0, and each call before its callees, which go by name */
	gsize count;
	guint label_count;    /* and so the depth of the last label */
	guint32 *entry_calls; /* where the stack of each of the series' entries ends; the root for one left out */
	GArray *selves;	      /* of struct amount */
	Intern *frames;
	Intern *names;
	GArray *sites; /* of struct call_site; those of one location follow each other, the innermost first */
} CallTree;

/* Leaves out what has no value in the view's measure. Fails past CALL_TREE_MAX_CALLS. */
CallTree *call_tree_create(const Profile *profile, const struct series *series, const struct view *view,
			   GError **error);
void call_tree_destroy(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_destroy)

static inline struct amount call_tree_self(const CallTree *tree, const struct call *call)
{
	return g_array_index(tree->selves, struct amount, call->self);
}

/* A sum over calls in which a stack counts once, however many of them it holds. It begins as zeros. */
struct call_sum {
	guint64 total;
	guint32 end; /* calls before it lie under one that is in the total */
};

/* Calls must come in the tree's order. */
static inline void call_sum_add(struct call_sum *sum, const CallTree *tree, const struct call *call)
{
	if (call < tree->calls + sum->end)
		return;
	sum_add(&sum->total, call->total);
	sum->end = call->end;
}

/* Ids run from 1 to intern_count(tree->frames). The frame and its strings belong to the tree. */
const struct frame *call_tree_frame(const CallTree *tree, guint32 id);

/* The frame_full_title() of each frame, by its id - 1. */
GPtrArray *call_tree_titles(const CallTree *tree, const char *kernel_mark);
