/* SPDX-License-Identifier: GPL-2.0 */
/* A call tree as the flame graph takes it. docs/api.md has its frames and columns. */
#pragma once

#include "lib/format/columns.h"
#include "lib/view.h"

#define GRAPH_COLUMNS 6

typedef struct graph {
	json_t *frames; /* an object of arrays, each with a member for every frame */
	gsize count;	/* of calls */
	struct column columns[GRAPH_COLUMNS];
	guint32 *entry_calls; /* as in a CallTree; NULL if calls are left out */
	char *notice;	      /* of those, or NULL */
} Graph;

/* Past @max_calls, the smallest calls are left out. One call stands in for those of each caller. */
Graph *graph_create(const Profile *profile, const struct series *series, const struct view *view, gsize max_calls,
		    GError **error);
void graph_destroy(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_destroy)

/* The format "graph". It adds its members to @head. */
gboolean graph_write(const Profile *profile, const struct series *series, const struct view *view, json_t *head,
		     FILE *out, GError **error);
