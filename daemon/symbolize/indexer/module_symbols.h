/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"

/* Adds a kernel module's functions where the kernel would load them, but for those that only initialise it. */
void module_symbols_read(IndexWriter *writer, Elf *elf);
