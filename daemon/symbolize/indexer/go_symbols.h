/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"

/* Adds the functions in the table that Go's runtime needs, and so stripping leaves. For Go 1.18 and later. */
void go_symbols_read(IndexWriter *writer, const GArray *code, Elf *elf);
