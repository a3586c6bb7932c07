/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A symbol index: a header, then each table in the order of enum index_table, with nothing between them. All numbers
 * are little-endian. Code is placed by its offset in the binary. A string is an offset in the table of strings, where 0
 * is the empty one. A scope is a row's number in the table of scopes, where row 0 means "none".
 */
#pragma once

#include <glib.h>

#define INDEX_MAGIC "KSTRBIDX"
/* Of the layout alone. Collectors keep indexes for good, so read docs/formats.md before you raise it. */
#define INDEX_VERSION	4
#define INDEX_MAX_BYTES (512U << 20)

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum index_table {
	INDEX_SYMBOLS, /* of struct index_range: the symbol tables */
	INDEX_RANGES,  /* of struct index_range: the innermost function that DWARF gives */
	INDEX_LINES,
	INDEX_SCOPES,
	INDEX_STRINGS,
	INDEX_TABLES,
};

enum index_flag {
	INDEX_WHOLE = 1 << 0,	  /* it has all of the binary's DWARF */
	INDEX_POSTPONED = 1 << 1, /* there may be debug data that would have taken too long */
};

struct index_header {
	char magic[8];
	guint32 version;
	guint32 flags;
	guint32 problem;     /* a string: why names or lines are missing */
	guint32 kernel_text; /* the offset from which samples of the kernel or a module count */
	guint32 table_bytes[INDEX_TABLES];
};

/* Ranges and lines are sorted by start, and each reaches to the next. A gap has zeros in its other fields. */
struct index_range {
	guint32 start;
	guint32 scope;
};

struct index_line {
	guint32 start;
	guint32 file;
	guint32 number;
};

/* A function, or one inlined copy of it. */
struct index_scope {
	guint32 name;
	guint32 linkage_name; /* where it differs */
	guint32 caller;	      /* an earlier scope, into which this one was inlined */
	guint32 call_file;
	guint32 call_line;
	guint32 start_line; /* where the function is declared */
};

G_STATIC_ASSERT(sizeof(struct index_header) == 44);
