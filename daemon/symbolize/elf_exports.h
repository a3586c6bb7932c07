/* SPDX-License-Identifier: GPL-2.0 */
/* Looks up a dynamic symbol as the loader does, in a few bounded reads, so it is fit for anyone's files. */
#pragma once

#include "daemon/symbolize/elf_layout.h"

struct elf_exports {
	const struct elf_layout *layout;
	guint64 hash_table, symbols, strings; /* addresses */
};

/* FALSE if the file has no GNU hash table. */
gboolean elf_exports_init(struct elf_exports *exports, const struct elf_layout *layout);

/* The address of what the file itself defines under @name, or 0. */
guint64 elf_exports_find(const struct elf_exports *exports, const char *name);
