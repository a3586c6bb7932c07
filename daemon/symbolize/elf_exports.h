/* SPDX-License-Identifier: GPL-2.0 */
/* Looks up a dynamic symbol as the loader does, in a few bounded reads, so it is fit for anyone's files. */
#pragma once

#include "daemon/symbolize/elf_layout.h"

struct elf_exports {
	const struct elf_layout *layout;
	guint64 hash_table, symbols, strings; /* addresses */
	struct {
		guint64 address, bytes;
	} relocations[2];	/* of the kind with addends: the data's, and the PLT's */
	guint64 relative_count; /* at the start of the first */
	gboolean is_pie, has_soname;
};

/* FALSE if the file has no GNU hash table. It then has no symbols to find, but the rest is set. */
gboolean elf_exports_init(struct elf_exports *exports, const struct elf_layout *layout);

/* What the file itself defines under @name. Returns the symbol's index, or 0. */
guint32 elf_exports_find_symbol(const struct elf_exports *exports, const char *name, Elf64_Sym *symbol);

/* The address of what the file itself defines under @name, or 0. */
guint64 elf_exports_find(const struct elf_exports *exports, const char *name);
