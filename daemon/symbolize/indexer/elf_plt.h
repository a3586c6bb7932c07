/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"

/* Adds "name@plt" for each stub that jumps to a function through the GOT, on x86 and arm64. */
void elf_plt_read(IndexWriter *writer, const GArray *code, Elf *elf);
