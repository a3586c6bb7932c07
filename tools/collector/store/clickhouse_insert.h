/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "tools/collector/store/store.h"

/* The function of that name in store.h. */
gboolean clickhouse_insert(Store *store, const struct store_batch *const *batches, gsize count, GError **error);
