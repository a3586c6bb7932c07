/* SPDX-License-Identifier: GPL-2.0 */
/* Gets a binary's index, from the cache or from the indexer, whose requests for files it judges. For one thread. */
#pragma once

#include "daemon/symbolize/catalogue.h"
#include "daemon/symbolize/held_file.h"
#include "daemon/symbolize/index.h"
#include "daemon/symbolize/indexer_process.h"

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

/*
 * For a file from another machine: no cache is used, and only @handler gives further files. If its DWARF is too much,
 * its symbols alone are read. @problem is set as above, and @error too if the fault is not the file's.
 */
SymbolIndex *index_maker_apart(IndexMaker *maker, const struct identity *identity, int fd, request_handler handler,
			       void *data, char **problem, GError **error);

/* The rows of a job that lists sites. It uses no cache and no server. @problem is set if the result is NULL. */
GBytes *index_maker_list_sites(IndexMaker *maker, const HeldFile *file, enum job_kind kind, const char *pattern,
			       char **problem);

/* The debug file with a build id, from debuginfod's @servers. -1 without an error if they do not have it. */
int index_maker_fetch(IndexMaker *maker, const char *servers, const struct identity *identity, GError **error);

/* The same for the build's source with this absolute path, or for its executable if that is empty. */
int index_maker_fetch_other(IndexMaker *maker, const char *servers, const struct identity *identity, const char *source,
			    GError **error);
