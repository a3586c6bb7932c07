/* SPDX-License-Identifier: GPL-2.0 */
/* A series as rows with self and total: one for each function, or for each combination of the view's keys. */
#pragma once

#include <stdio.h>

#include "lib/call_tree.h"

struct function_row {
	const struct frame *frame; /* NULL if the view has only labels */
	guint32 labels;		   /* where its labels begin in the table's */
	struct amount self;
	guint64 total; /* in the view's measure; a stack counts once, however often the function is in it */
};

typedef struct function_table {
	GArray *rows;  /* of struct function_row, by self and then total, the largest first; but by time, if that is the
			  first key */
	guint64 total; /* of the series, in the view's measure */
	GPtrArray *labels;
	CallTree *tree;
	const struct series *series;
	struct view view;
} FunctionTable;

/* @series and the view's keys must outlive the table. */
FunctionTable *function_table_create(const Profile *profile, const struct series *series, const struct view *view,
				     GError **error);
void function_table_destroy(FunctionTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionTable, function_table_destroy)

/* The frame that holds a row's value for the view's key number @column. */
const struct frame *function_table_cell(const FunctionTable *table, const struct function_row *row, guint column);

/* That value, fit for a terminal. For no row, the column's heading. */
char *function_table_cell_text(const FunctionTable *table, const struct function_row *row, guint column);

/* A line of headings, and at most @max_rows more, each cut to @width columns. 0 is no limit. */
void function_table_print(const FunctionTable *table, FILE *out, guint max_rows, guint width);
