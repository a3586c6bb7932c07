/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table of functions that Go's runtime needs, and so stripping leaves: in 64-bit programs from Go 1.18 on. Its
 * bytes are untrusted. Addresses are those that the file was linked for.
 */
#pragma once

#include "lib/cursor.h"

#define GO_TABLE_SECTION     ".gopclntab"
#define GO_PIE_TABLE_SECTION ".data.rel.ro.gopclntab"
#define GO_MODULE_SECTION    ".go.module" /* from Go 1.26 on */

/* The runtime's pcHeader. Tables are given by their offsets from it. */
struct go_header {
	guint32 magic;
	guint8 padding[2], instruction_bytes, pointer_bytes;
	guint64 function_count, file_count, text;
	guint64 names, units, files, values, functions;
};

struct go_table {
	struct cursor bytes;
	struct go_header header;
};

/* A number that changes along a function's code. It is @value from @start up to @end. */
struct go_values {
	struct cursor rest;
	guint64 start, end;
	guint32 value;
	gboolean has_begun;
};

struct go_function {
	guint64 start, end;
	struct cursor name; /* up to a zero, if there is one */
	gboolean is_first_or_switches_stacks;
	struct go_values frame_bytes; /* how far the stack pointer has moved since the call */
};

/* The table points into @bytes. @module may be empty. */
gboolean go_table_init(struct go_table *table, struct cursor bytes, struct cursor module);

/* FALSE past the last one, and where the table is damaged. */
gboolean go_table_function(const struct go_table *table, guint64 index, struct go_function *function);

/* Moves to the first run of code, or the next. FALSE if there is none. */
gboolean go_table_next_value(const struct go_table *table, struct go_values *values);
