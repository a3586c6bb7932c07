/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Indexes on disk, by file id. Beside each lies the trail of its making: how the search for debug files was set up, and
 * what each path that it tried then held. Any number of threads and processes may share a cache.
 */
#pragma once

#include "daemon/symbolize/index.h"

#define INDEX_CACHE_MAX_BYTES (G_GINT64_CONSTANT(1) << 30)
#define INDEX_CACHE_MAX_FILES 8192

/* @setting is all else that the outcome of a search depends on. */
GString *index_trail_create(const char *setting);

/* Call it before the file is read. @root is that of the binary's container, or -1. */
void index_trail_add(GString *trail, int root, const char *path);

/* NULL if there is none, it is damaged, or it lacks debug data that might now be found. */
SymbolIndex *index_cache_load(const char *file_id, const char *setting, int root);

/* Returns the stored index, or NULL if it cannot be stored. Those that were used longest ago make room. */
SymbolIndex *index_cache_store(const char *file_id, const SymbolIndex *index, const GString *trail);
