/* SPDX-License-Identifier: GPL-2.0 */
/* A call tree as the flame graph takes it: in the shape that tools/web/src/call_tree.ts declares. */
#pragma once

#include "lib/format/columns.h"
#include "lib/view.h"

#define GRAPH_COLUMNS 6

typedef struct graph {
	json_t *frames; /* an object of arrays, each with a member for every frame */
	gsize frame_count, count;
	guint32 *frame, *depth;
	double *total, *self;
	double *frame_total, *frame_self; /* also of the calls that are left out */
	guint32 *entry_calls;		  /* as in a CallTree; NULL if calls are left out */
	char *notice;			  /* of those, or NULL */
} Graph;

/* Past @max_calls, the smallest calls are left out. Their weight stays in their callers' totals. */
Graph *graph_create(const Profile *profile, const struct series *series, const struct view *view, gsize max_calls,
		    GError **error);
void graph_destroy(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_destroy)

void graph_list_columns(const Graph *graph, struct column columns[GRAPH_COLUMNS]);

/* The format "graph". It adds its members to @head. */
gboolean graph_write(const Profile *profile, const struct series *series, const struct view *view, json_t *head,
		     FILE *out, GError **error);
