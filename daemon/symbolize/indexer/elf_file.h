/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file's sections, and where its code lies. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "daemon/symbolize/indexer/writer.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* It reads from @fd as needed, and maps nothing. NULL if the file is not ELF. */
Elf *elf_file_open(int fd);

/* Closes @fd. Only what has been read so far stays available. */
void elf_file_release(Elf *elf, int fd);

/* NULL unless it has content. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header);

/* Once decompressed; 0 if there is no DWARF. */
guint64 elf_file_dwarf_bytes(Elf *elf);

/* Reads all the DWARF into memory. NULL if that fails. */
Dwarf *elf_file_dwarf(Elf *elf);

/* In hex, or NULL. */
char *elf_file_build_id(Elf *elf);
char *elf_file_hex(const void *bytes, gsize size);

/* The executable segments, as an array of GElf_Phdr. For a debug file, they are those of its binary. */
GArray *elf_file_code(Elf *elf);

/* The file offsets of the addresses from @start to @end. Empty unless @start is in @code. */
struct span elf_file_span(const GArray *code, guint64 start, guint64 end);
