/* SPDX-License-Identifier: GPL-2.0 */
/* Paths of frames from one root, each kept once. It is filled first, and then ranked. Frames are only ids here. */
#pragma once

#include "lib/intern.h"

#define FRAME_TRIE_ROOT 0

struct trie_node {
	guint32 frame; /* 0 in the root */
	guint32 parent;
	guint32 first_child; /* most have no other, and are spared a probe of a large table */
	union {
		guint32 next_sibling;
		guint32 rank; /* its place depth first, once the trie is ranked */
	};
};

typedef struct frame_trie {
	struct trie_node *nodes;
	guint32 count, capacity;
	Intern *later_children; /* their parents and frames */
	GArray *later_child_ids;
} FrameTrie;

FrameTrie *frame_trie_create(void);
void frame_trie_destroy(FrameTrie *trie);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FrameTrie, frame_trie_destroy)

/* The child of @parent that has @frame, made if there is none. */
guint32 frame_trie_add(FrameTrie *trie, guint32 parent, guint32 frame);

/* @compare orders siblings. It gets their frames, as by GUINT_TO_POINTER(). */
void frame_trie_rank(FrameTrie *trie, GCompareDataFunc compare, void *data);
