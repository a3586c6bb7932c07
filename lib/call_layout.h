/* SPDX-License-Identifier: GPL-2.0 */
/* The second half of making a call tree: from the tries that its entries end in, to its calls. */
#pragma once

#include "lib/call_tree.h"
#include "lib/frame_trie.h"

/* Of a path from the root. */
enum part {
	PART_LABELS,
	PART_STACK,
	PARTS,
};

/* An entry, with the node at which it ends in each trie. */
struct placed_entry {
	guint32 index;
	guint32 nodes[PARTS];
};

/* Fails past CALL_TREE_MAX_CALLS. */
gboolean call_layout_check_size(gsize calls, GError **error);

/* Gives @tree, which has only its root, the calls of @all: placed ones of @entries. It sorts those and ranks the tries.
 */
gboolean call_layout_fill(CallTree *tree, FrameTrie *const tries[PARTS], const GArray *entries, const struct view *view,
			  GArray *all, GError **error);
