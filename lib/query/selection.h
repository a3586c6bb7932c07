/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A query at work, in two steps. Each batch is marked before it joins a sum, which settles time. The rest is applied
 * to the sum, so that names which are found later count, and each name and stack is looked at once for all batches.
 */
#pragma once

#include "lib/query/time_range.h"
#include "lib/query/windows.h"
#include "lib/read/files.h"
#include "lib/view.h"

#define SELECTION_MAX_SCHEMAS 64

typedef struct selection {
	Query *query;
	gboolean is_live; /* batches keep coming, so a label that none has had yet is no error */
	struct windows windows;
	GPtrArray *schemas;
	struct file_reading reading; /* optional: which batches of files count */
} Selection;

/* From the texts of --where and --by. Either list may be NULL. */
Selection *selection_create(char *const *where, char *const *by, gboolean is_live, GError **error);
void selection_destroy(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_destroy)

/* Schemas apply before the query, in their order. @names may be NULL. */
gboolean selection_add_schemas(Selection *selection, char *const *names, GError **error);

void selection_mark(Selection *selection, Profile *batch);

/* As read_files(), with each batch marked. */
Profile *selection_read_files(Selection *selection, const char *const *paths, GError **error);

/* The same for the batches whose middles are in @range. If that leaves none, it is a KSTROBE_ERROR_NO_BATCH. */
Profile *selection_read_range(Selection *selection, const char *const *paths, struct time_range range, GError **error);

/*
 * Leaves in @profile, a marked batch or a sum of them, the samples that match, with a label for each key that needs
 * one. @view says how functions are named in those.
 */
gboolean selection_apply(Selection *selection, Profile *profile, const struct view *view, GError **error);

/* The names of the keys, for a view. The array is the caller's, and has no NULL at its end. */
GPtrArray *selection_keys(const Selection *selection);
