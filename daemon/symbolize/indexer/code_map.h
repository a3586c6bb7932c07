/* SPDX-License-Identifier: GPL-2.0 */
/* What a file says of its code: where functions begin and end, and where its stubs lead. Addresses are as linked. */
#pragma once

#include "daemon/symbolize/elf_layout.h"
#include "daemon/symbolize/indexer/elf_file.h"
#include "daemon/symbolize/indexer/elf_plt.h"
#include "daemon/unwind/eh_frame.h"

struct extent {
	guint64 start, end;
};

typedef struct code_map {
	struct elf_layout layout;
	Elf *elf;
	const GArray *code;
	EhFrame *frames; /* or NULL */
	struct plt_targets plt;
	gboolean has_handlers; /* of exceptions */
	gboolean has_mangled_names;
	gboolean cancels_threads;

	GArray *symbols;
	GStringChunk *names;
	GHashTable *exports; /* name -> address, of those that no other file is expected to replace */
	GHashTable *colds;   /* name -> GArray of addresses */
	gboolean is_sorted;
} CodeMap;

/* All three must outlast it. NULL if the file cannot be read. */
CodeMap *code_map_create(int fd, Elf *elf, const GArray *code);
void code_map_destroy(CodeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeMap, code_map_destroy)

/* A function of the file's, from any of its tables. All come before the first question. */
void code_map_add_symbol(CodeMap *map, const GElf_Sym *entry, const char *name);

/* The function or part that has @address, by the unwind table or else by a symbol's size. */
gboolean code_map_find(CodeMap *map, guint64 address, struct extent *extent);

/* Appends the addresses of the cold parts of the function at @start, as far as symbols name them. */
void code_map_list_cold_parts(CodeMap *map, guint64 start, GArray *addresses);

gboolean code_map_is_cold(CodeMap *map, guint64 start);

/* Whether the unwind table says that the function has a frame at @address. */
gboolean code_map_has_frame(const CodeMap *map, guint64 address);

guint32 code_map_offset(const CodeMap *map, guint64 address);
