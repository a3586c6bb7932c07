/* SPDX-License-Identifier: GPL-2.0 */
/* The ClickHouse store's records. The first two are the functions of the same names in store.h. */
#pragma once

#include "tools/collector/store/clickhouse_client.h"

gboolean clickhouse_put_record(Store *store, const char *kind, const char *key, GBytes *value, gint64 expires_ms,
			       GError **error);
GArray *clickhouse_get_records(Store *store, const char *kind, const char *first, const char *last, GError **error);

/* Has the servers delete, in the background, expired records and the pieces that no record needs. */
void clickhouse_expire_records(Call *call, gint64 now_ms);
