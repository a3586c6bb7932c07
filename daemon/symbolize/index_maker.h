/* SPDX-License-Identifier: GPL-2.0 */
/* Gets a binary's index, from the cache or from the indexer, whose requests for files it judges. For one thread. */
#pragma once

#include "daemon/symbolize/catalogue.h"
#include "daemon/symbolize/held_file.h"
#include "daemon/symbolize/index.h"

typedef struct index_maker IndexMaker;

/* @catalogue, if there is one, is searched for debug files first, and must outlast the maker. */
IndexMaker *index_maker_create(const Catalogue *catalogue);
void index_maker_destroy(IndexMaker *maker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexMaker, index_maker_destroy)

/*
 * The first gives the symbol tables, and DWARF if there is little; its index may be INDEX_POSTPONED. The second gives
 * all there is. @problem is set to a clause for a notice if the result is NULL, and may be set otherwise.
 */
SymbolIndex *index_maker_quick(IndexMaker *maker, HeldFile *file, char **problem);
SymbolIndex *index_maker_full(IndexMaker *maker, HeldFile *file, char **problem);
