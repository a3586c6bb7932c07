/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a unit's line program, of DWARF 2 to 5. libdw would sort the rows of all its sequences together, and so mix
 * those of code that the linker has discarded, which begin at address 0, with those of the code that lies there.
 */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"

/* @file is a number in the unit's table of files. */
typedef void (*line_handler)(void *data, struct span span, guint64 file, guint32 number);

/* For the program at @offset in @section. FALSE if it is damaged. */
gboolean dwarf_lines_read(const Elf_Data *section, guint64 offset, const GArray *code, line_handler handler,
			  void *data);
