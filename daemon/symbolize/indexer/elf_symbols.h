/* SPDX-License-Identifier: GPL-2.0 */
/* The functions in an ELF file's symbol tables. @code is elf_file_code() of the binary. */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"

void elf_symbols_read(IndexWriter *writer, const GArray *code, Elf *elf);

/* Those in .gnu_debugdata, a compressed ELF file inside this one. */
void elf_symbols_read_embedded(IndexWriter *writer, const GArray *code, Elf *elf);

/* That file, or NULL. The caller frees *@image after it. */
Elf *elf_symbols_open_embedded(IndexWriter *writer, Elf *elf, guint8 **image);

gboolean elf_symbols_is_function(const GElf_Sym *entry);

/* Among aliases, the highest is the one that a programmer would have typed: few underscores in front, public, short. */
guint16 elf_symbols_rank(const GElf_Sym *entry, const char *name);
