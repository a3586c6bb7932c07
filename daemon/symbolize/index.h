/* SPDX-License-Identifier: GPL-2.0 */
/* Lookups in a symbol index. Its bytes are untrusted: a damaged one gives wrong names or none, and does no harm. */
#pragma once

#include "daemon/symbolize/index_format.h"

#define INDEX_MAX_FRAMES 256

typedef struct symbol_index SymbolIndex;

/* The strings are the index's, and are empty where unknown. */
struct symbol_frame {
	const char *name;
	const char *linkage_name;
	const char *file;
	guint32 line;
	guint32 start_line; /* of the function */
};

struct symbol_extent {
	guint64 start, end;
};

/* Both give NULL for what is not an index of this version. The file must never shrink; @fd may be closed. */
SymbolIndex *symbol_index_map(int fd);
SymbolIndex *symbol_index_from_bytes(GBytes *bytes);
SymbolIndex *symbol_index_ref(SymbolIndex *index);
void symbol_index_unref(SymbolIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolIndex, symbol_index_unref)

/* The functions at @offset, innermost first, and their number. Of too long a chain, the outer inlined ones go. */
guint symbol_index_find(const SymbolIndex *index, guint64 offset, struct symbol_frame frames[static INDEX_MAX_FRAMES]);

/* The run of code around @offset that has one symbol or, without any, one function in DWARF. It may be empty. */
struct symbol_extent symbol_index_extent(const SymbolIndex *index, guint64 offset);

/* The paths of the source files that it names, each once. They are the index's. */
GPtrArray *symbol_index_list_files(const SymbolIndex *index);

const struct index_header *symbol_index_header(const SymbolIndex *index);
const char *symbol_index_problem(const SymbolIndex *index);
GBytes *symbol_index_bytes(const SymbolIndex *index);

/* Gives up the pages that lookups have touched. They come back when needed. */
void symbol_index_rest(const SymbolIndex *index);
