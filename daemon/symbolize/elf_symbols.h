/* SPDX-License-Identifier: GPL-2.0 */
/* The functions in an ELF file's symbol table, by file offset. */
#pragma once

#include <glib.h>

typedef struct elf_symbols ElfSymbols;

/* The result does not need the file. It is empty if that is not ELF, or is damaged. */
ElfSymbols *elf_symbols_read(int fd);
void elf_symbols_destroy(ElfSymbols *symbols);

/* NULL unless a function covers @offset. */
const char *elf_symbols_find(const ElfSymbols *symbols, guint64 offset);

gsize elf_symbols_bytes(const ElfSymbols *symbols);
