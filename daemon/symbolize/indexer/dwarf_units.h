/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"

/* Adds the functions, inlined calls and lines of every unit. FALSE, with a complaint, if some are missing. */
gboolean dwarf_units_read(IndexWriter *writer, const GArray *code, Dwarf *dwarf);
