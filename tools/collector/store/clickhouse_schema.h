/* SPDX-License-Identifier: GPL-2.0 */
/* The ClickHouse store's tables, and how they reach every shard. docs/clickhouse.md describes them. */
#pragma once

#include "tools/collector/store/clickhouse_client.h"

/* Sets @house's `shards`, `weights` and `all`, and makes or migrates the tables. Any number of collectors may do so at
 * once. */
gboolean clickhouse_set_up(ClickHouse *house, const struct store_settings *settings, GError **error);
