/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"

/* Adds the functions in the table that Go's runtime needs, and so stripping leaves. For Go 1.18 and later. */
void go_symbols_read(IndexWriter *writer, const GArray *code, Elf *elf);

typedef void (*go_function_handler)(void *data, struct span span, const char *name);
void go_symbols_each(const GArray *code, Elf *elf, go_function_handler handler, void *data);
