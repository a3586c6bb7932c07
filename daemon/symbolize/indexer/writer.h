/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a symbol index from overlapping spans of code, given in any order. */
#pragma once

#include "daemon/symbolize/index_format.h"

/* File offsets; the end is exclusive. An empty span is ignored. */
struct span {
	guint32 start, end;
};

typedef struct index_writer IndexWriter;

IndexWriter *index_writer_create(void);
void index_writer_destroy(IndexWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexWriter, index_writer_destroy)

/* For its flags and kernel_text. */
struct index_header *index_writer_header(IndexWriter *writer);

/* The first problem is kept. */
void index_writer_complain(IndexWriter *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);

guint32 index_writer_add_string(IndexWriter *writer, const char *text);
guint32 index_writer_add_scope(IndexWriter *writer, struct index_scope scope);

/* In Go, "main.cold" is a function's name, and not that of a part of main(). */
void index_writer_expect_go(IndexWriter *writer);

/* By @linkage_name if that can be demangled, or else by @name. Either may be NULL. */
void index_writer_name_scope(IndexWriter *writer, guint32 scope, const char *linkage_name, const char *name);

/*
 * Where symbols overlap, the one that starts last counts, and of those the one with the highest @rank. A range with the
 * same start and name outweighs the rank's lower byte.
 */
void index_writer_add_symbol(IndexWriter *writer, struct span span, const char *name, guint16 rank);

/* A symbol without a size. It gets what no other has of @span, up to the next symbol. */
void index_writer_add_label(IndexWriter *writer, struct span span, const char *name, guint16 rank);

/* Where ranges overlap, the deepest counts, and of those the first. */
void index_writer_add_range(IndexWriter *writer, struct span span, guint32 scope, guint depth);
void index_writer_add_line(IndexWriter *writer, struct span span, guint32 file, guint32 number);

/* Only once. NULL if the index would pass INDEX_MAX_BYTES. */
GBytes *index_writer_finish(IndexWriter *writer);
