// SPDX-License-Identifier: GPL-2.0
#include "lib/frame_trie.h"

#define FIRST_CAPACITY 256

struct ranking {
	const FrameTrie *trie;
	GCompareDataFunc compare;
	void *data;
};

FrameTrie *frame_trie_create(void)
{
	FrameTrie *trie = g_new(FrameTrie, 1);

	*trie = (FrameTrie){ .nodes = g_new0(struct trie_node, FIRST_CAPACITY),
			     .count = 1,
			     .capacity = FIRST_CAPACITY,
			     .later_children = intern_create(),
			     .later_child_ids = g_array_new(FALSE, FALSE, sizeof(guint32)) };
	return trie;
}

void frame_trie_destroy(FrameTrie *trie)
{
	g_free(trie->nodes);
	intern_destroy(trie->later_children);
	g_array_unref(trie->later_child_ids);
	g_free(trie);
}

static guint32 append(FrameTrie *trie, struct trie_node node)
{
	if (trie->count == trie->capacity) {
		trie->capacity *= 2;
		trie->nodes = g_renew(struct trie_node, trie->nodes, trie->capacity);
	}
	trie->nodes[trie->count] = node;
	return trie->count++;
}

guint32 frame_trie_add(FrameTrie *trie, guint32 parent, guint32 frame)
{
	const guint32 key[] = { parent, frame };
	struct trie_node node = { .frame = frame, .parent = parent };
	guint32 first = trie->nodes[parent].first_child, later, child;

	if (!first) {
		child = append(trie, node);
		trie->nodes[parent].first_child = child;
		return child;
	}
	if (trie->nodes[first].frame == frame)
		return first;

	later = intern_add(trie->later_children, key, sizeof(key));
	if (later > trie->later_child_ids->len) {
		node.next_sibling = trie->nodes[first].next_sibling;
		child = append(trie, node);
		trie->nodes[first].next_sibling = child;
		g_array_append_val(trie->later_child_ids, child);
	}
	return g_array_index(trie->later_child_ids, guint32, later - 1);
}

static int compare_backwards(const void *a, const void *b, void *data)
{
	const struct ranking *ranking = data;
	const struct trie_node *nodes = ranking->trie->nodes;

	return ranking->compare(GUINT_TO_POINTER(nodes[*(const guint32 *)b].frame),
				GUINT_TO_POINTER(nodes[*(const guint32 *)a].frame), ranking->data);
}

void frame_trie_rank(FrameTrie *trie, GCompareDataFunc compare, void *data)
{
	struct ranking ranking = { trie, compare, data };
	g_autofree guint32 *pending = g_new(guint32, trie->count); /* the next one is the last */
	guint32 waiting = 0, rank = 0;

	pending[waiting++] = FRAME_TRIE_ROOT;
	while (waiting) {
		struct trie_node *node = &trie->nodes[pending[--waiting]];
		guint32 before = waiting;

		node->rank = rank++;
		for (guint32 child = node->first_child; child; child = trie->nodes[child].next_sibling)
			pending[waiting++] = child;
		if (waiting - before > 1)
			g_qsort_with_data(pending + before, (int)(waiting - before), sizeof(*pending),
					  compare_backwards, &ranking);
	}
}
