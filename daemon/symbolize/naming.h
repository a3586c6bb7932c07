/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the names from indexes into a profile. */
#pragma once

#include "daemon/symbolize/index.h"
#include "daemon/symbolize/kernel_symbols.h"
#include "lib/profile.h"

/*
 * @indexes has an index or NULL for each of @profile's binary ids, from 0. A location that has a name keeps it, unless
 * its index knows the source file too. @kernel names what is still left of the kernel's code.
 */
void naming_apply(Profile *profile, SymbolIndex *const *indexes, KernelSymbols *kernel);

/* As symbol_index_find(), for a location's kind and offset. */
guint naming_find(const SymbolIndex *index, const struct location *location,
		  struct symbol_frame frames[static INDEX_MAX_FRAMES]);

/* The line of the first of @frames, which is the innermost. */
guint32 naming_add_frames(Profile *profile, const struct symbol_frame *frames, guint count);

/* Adds a notice of why a binary lacks names or lines, unless @problem is NULL or empty. */
void naming_complain(Profile *profile, guint32 binary, const char *problem);
