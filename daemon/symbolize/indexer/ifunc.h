/* SPDX-License-Identifier: GPL-2.0 */
/* An indirect function's symbol is its resolver, which runs once, and returns the code that is then called. */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"

/* The addresses that @resolver's instructions form, as guint64. Those that are in @code are what it chooses from. */
GArray *ifunc_find_choices(Elf *elf, const GArray *code, const GElf_Sym *resolver);
