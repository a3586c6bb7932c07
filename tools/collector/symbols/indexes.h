/* SPDX-License-Identifier: GPL-2.0 */
/* The stored indexes, of which those used last stay in memory. For any thread. */
#pragma once

#include "daemon/symbolize/index.h"
#include "tools/collector/symbols/build.h"

typedef struct indexes Indexes;

/* The latest index stays even if it alone passes @max_bytes. */
Indexes *indexes_create(Store *store, guint64 max_bytes);
void indexes_destroy(Indexes *indexes);

/* Sets @index to a reference, or to NULL if the store has lost it. */
gboolean indexes_get(Indexes *indexes, struct blob blob, SymbolIndex **index, GError **error);
