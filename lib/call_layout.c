// SPDX-License-Identifier: GPL-2.0
/*
 * Sorted by their ranks in the two tries, the entries are in the tree's order, so the calls are written in one pass.
 * A large tree is far larger than the caches, and so it matters that no call is ever looked up.
 */
#include "lib/call_layout.h"

#include "lib/error.h"

/* By how many entries their memory is asked for early. */
#define LOOKAHEAD 16

/* A call that may still get callees. */
struct open_call {
	guint32 index;
	guint32 node;
};

struct layout {
	CallTree *tree;
	FrameTrie *const *tries;
	gsize capacity;		/* of the tree's calls */
	struct open_call *path; /* by depth */
	guint32 depth;
	guint32 last_ranks[PARTS]; /* of the entry before */
};

gboolean call_layout_check_size(gsize calls, GError **error)
{
	return calls <= CALL_TREE_MAX_CALLS ||
	       error_failed(
		       error,
		       "the call tree has more than the limit of %u calls; read fewer files, or give --by fewer keys",
		       CALL_TREE_MAX_CALLS);
}

static int compare_frames(const void *a, const void *b, void *tree)
{
	return frame_compare(call_tree_frame(tree, GPOINTER_TO_UINT(a)), call_tree_frame(tree, GPOINTER_TO_UINT(b)));
}

/* By counting, so those of one rank keep their order. */
static void sort_by_rank(const struct placed_entry *from, struct placed_entry *to, gsize count, const FrameTrie *trie,
			 enum part part)
{
	g_autofree guint32 *places = g_new0(guint32, trie->count + 1);

	for (gsize i = 0; i < count; i++)
		places[trie->nodes[from[i].nodes[part]].rank + 1]++;
	for (guint32 rank = 1; rank < trie->count; rank++)
		places[rank] += places[rank - 1];
	for (gsize i = 0; i < count; i++)
		to[places[trie->nodes[from[i].nodes[part]].rank]++] = from[i];
}

static void sort_entries(CallTree *tree, FrameTrie *const tries[PARTS], struct placed_entry *placed, gsize count)
{
	g_autofree struct placed_entry *by_stack = g_new0(struct placed_entry, count);

	for (enum part part = 0; part < PARTS; part++)
		frame_trie_rank(tries[part], compare_frames, tree);
	sort_by_rank(placed, by_stack, count, tries[PART_STACK], PART_STACK);
	sort_by_rank(by_stack, placed, count, tries[PART_LABELS], PART_LABELS);
}

static void close_call(struct layout *layout)
{
	CallTree *tree = layout->tree;
	struct call *call = &tree->calls[layout->path[layout->depth].index];

	call->end = tree->count;
	sum_add(&tree->calls[layout->path[--layout->depth].index].total, call->total);
}

/* Makes the path end at @node. Those of its ancestors that rank no later than the entry before are on it already. */
static gboolean move_to(struct layout *layout, enum part part, guint32 node, GError **error)
{
	const struct trie_node *nodes = layout->tries[part]->nodes;
	CallTree *tree = layout->tree;
	guint32 shared = node, added = 0, top = part == PART_STACK ? tree->label_count : 0;

	for (; nodes[shared].rank > layout->last_ranks[part]; shared = nodes[shared].parent)
		added++;
	layout->last_ranks[part] = nodes[node].rank;
	while (layout->depth > top && (layout->path[layout->depth].node != shared ||
				       (part == PART_LABELS && layout->depth > tree->label_count)))
		close_call(layout);

	if (!call_layout_check_size(tree->count + added, error))
		return FALSE;
	if (tree->count + added > layout->capacity) {
		layout->capacity = 2 * (tree->count + added);
		tree->calls = g_renew(struct call, tree->calls, layout->capacity);
	}
	for (guint32 step = added; step; step--, node = nodes[node].parent) {
		guint32 index = tree->count + step - 1, depth = layout->depth + step;

		tree->calls[index] = (struct call){ .frame = nodes[node].frame, .depth = depth };
		layout->path[depth] = (struct open_call){ index, node };
	}
	tree->count += added;
	layout->depth += added;
	return TRUE;
}

static void add_self(CallTree *tree, struct call *call, struct amount amount, guint64 value)
{
	if (call->self)
		amount_add(&g_array_index(tree->selves, struct amount, call->self), amount);
	else
		call->self = g_array_append_val(tree->selves, amount)->len - 1;
	sum_add(&call->total, value);
}

static void prefetch_entry(const struct trie_node *nodes, const GArray *entries, const struct placed_entry *placed)
{
	guint32 leaf = placed->nodes[PART_STACK];

	__builtin_prefetch(&g_array_index(entries, struct entry, placed->index));
	/* Callers that no other stack has lie just before the leaf. */
	for (guint32 back = 0; back <= MIN(leaf, 12); back += 4)
		__builtin_prefetch(&nodes[leaf - back]);
}

gboolean call_layout_fill(CallTree *tree, FrameTrie *const tries[PARTS], const GArray *entries, const struct view *view,
			  GArray *all, GError **error)
{
	struct placed_entry *placed = (struct placed_entry *)all->data;
	gsize count = all->len;
	g_autofree struct open_call *path = g_new(struct open_call, tree->label_count + tries[PART_STACK]->count);
	struct layout layout = { .tree = tree, .tries = tries, .capacity = tree->count, .path = path };

	sort_entries(tree, tries, placed, count);
	path[0] = (struct open_call){ 0 };
	for (gsize i = 0; i < count; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, placed[i].index);
		struct amount amount = { entry->weight, entry->samples };

		prefetch_entry(tries[PART_STACK]->nodes, entries, &placed[MIN(i + LOOKAHEAD, count - 1)]);
		if (!i || placed[i].nodes[PART_LABELS] != placed[i - 1].nodes[PART_LABELS]) {
			if (!move_to(&layout, PART_LABELS, placed[i].nodes[PART_LABELS], error))
				return FALSE;
			layout.last_ranks[PART_STACK] = 0;
		}
		if (!move_to(&layout, PART_STACK, placed[i].nodes[PART_STACK], error))
			return FALSE;

		tree->entry_calls[placed[i].index] = path[layout.depth].index;
		add_self(tree, &tree->calls[path[layout.depth].index], amount, view_value(view, amount));
	}

	while (layout.depth)
		close_call(&layout);
	tree->calls[0].end = tree->count;
	return TRUE;
}
