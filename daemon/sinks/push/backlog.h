/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The batches of one spool folder that one server has not yet had. The folder's file NAME.cursor says where the last
 * one ends that the server has answered for. For one thread, while another writes and deletes the files.
 */
#pragma once

#include "daemon/sinks/folder.h"

typedef struct backlog Backlog;

struct backlog_figures {
	guint64 batches, bytes; /* not yet taken */
	guint64 evicted;	/* gone before they were taken */
};

/* It begins with all that follows the cursor. @figures is added to, and must outlive it. */
Backlog *backlog_open(const char *folder, const char *name, struct backlog_figures *figures, GError **error);
void backlog_destroy(Backlog *backlog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Backlog, backlog_destroy)

/* For each batch that is stored from some time before backlog_open() on, in their order. */
void backlog_add(Backlog *backlog, const struct batch_place *place);

/* Counts the batches of files that have been deleted. */
void backlog_prune(Backlog *backlog);

/* Adds the oldest frames to @frames, as GBytes: up to @max_batches, and no more once it has @enough_bytes. */
gboolean backlog_take(Backlog *backlog, guint max_batches, guint64 enough_bytes, GPtrArray *frames, GError **error);

/* Moves the cursor past @frame, the oldest of those last taken that it has not passed. */
void backlog_pass(Backlog *backlog, GBytes *frame);

/* Writes the cursor. A failure is a notice. */
void backlog_save(Backlog *backlog);
