/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"

/* Where jumps through the GOT lead. The tables are by address, and their names belong to the Elf. */
struct plt_targets {
	GHashTable *stubs;     /* -> symbol */
	GHashTable *names;     /* slot -> symbol */
	GHashTable *addresses; /* slot -> address in this file; on x86-64 only, since only that jumps by such slots */
};

void elf_plt_targets_init(struct plt_targets *targets, Elf *elf);
void elf_plt_targets_deinit(struct plt_targets *targets);

/* Adds "name@plt" for each stub that jumps to a function through the GOT, on x86 and arm64. */
void elf_plt_read(IndexWriter *writer, const GArray *code, Elf *elf);
