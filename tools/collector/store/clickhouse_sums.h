/* SPDX-License-Identifier: GPL-2.0 */
/* The ClickHouse store's queries of its rows. Each is the function of the same name in store.h. */
#pragma once

#include "tools/collector/store/store.h"

GArray *clickhouse_list_series(Store *store, const struct store_range *range, GError **error);
GArray *clickhouse_list_labels(Store *store, const struct store_choice *choice, GError **error);
GArray *clickhouse_sum(Store *store, const struct store_choice *choice, GError **error);
GArray *clickhouse_count_batches(Store *store, gint64 from_ms, gint64 to_ms, GError **error);

const char *clickhouse_table_of(enum store_tier tier);
