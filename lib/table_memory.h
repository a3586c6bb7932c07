/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <glib.h>

/*
 * Zeros for the slots of a hash table, to be freed with g_aligned_free(). Probes land anywhere, so in a large table of
 * small pages each would miss the TLB as well as the cache.
 */
void *table_memory_allocate(gsize bytes);
