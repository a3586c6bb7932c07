// SPDX-License-Identifier: GPL-2.0
/* The store in ClickHouse, which any number of collectors share. It keeps nothing between calls. */
#include "daemon/capture/clock.h"
#include "tools/collector/id_map.h"
#include "tools/collector/store/clickhouse_insert.h"
#include "tools/collector/store/clickhouse_records.h"
#include "tools/collector/store/clickhouse_schema.h"
#include "tools/collector/store/clickhouse_sums.h"

static gboolean get_words(Store *store, const GArray *ids, store_word_taker take, void *data, GError **error)
{
	Call call = call_begin(store);
	g_auto(IdMap) places = { 0 };

	for (guint i = 0; i < ids->len; i++)
		id_map_set(&places, g_array_index(ids, guint64, i), i + 1);
	if (ids->len) {
		call_attach(&call, "wanted", ids, NULL);
		call_select(&call, "SELECT id, value FROM words%s PREWHERE id IN wanted LIMIT 1 BY id",
			    call.house->all);
	}
	while (call_has_row(&call)) {
		guint64 place = id_map_get(&places, call_number(&call));
		struct cursor value = call_string(&call);

		if (place && !value.failed)
			take(data, place - 1, value.at, value.end - value.at);
	}
	return call_end(&call, error);
}

/* A partition is named by the number of its day or week. */
static void drop_partitions(Call *call, const char *table, gint64 before)
{
	for (char **url = call->house->shards; *url; url++) {
		g_autoptr(GArray) partitions = NULL;

		call->url = *url;
		call_select(call,
			    "SELECT DISTINCT toInt64OrZero(partition) AS number FROM system.parts"
			    " WHERE database = '%s' AND table = '%s' AND active AND number < " SIGNED,
			    call->database, table, before);
		partitions = call_numbers(call);
		for (guint i = 0; i < partitions->len; i++)
			call_run(call, "ALTER TABLE %s DROP PARTITION " SIGNED, table,
				 g_array_index(partitions, gint64, i));
	}
}

static gboolean expire(Store *store, struct store_horizon horizon, GError **error)
{
	Call call = call_begin(store);

	drop_partitions(&call, "raw", horizon.raw_ms / MS_PER_DAY);
	drop_partitions(&call, "hourly", horizon.hourly_ms / MS_PER_WEEK);
	drop_partitions(&call, "words", horizon.hourly_ms / MS_PER_WEEK);
	clickhouse_expire_records(&call, horizon.now_ms);
	return call_end(&call, error);
}

static gboolean measure(Store *store, guint64 *bytes, GError **error)
{
	Call call = call_begin(store);

	*bytes = 0;
	for (char **url = call.house->shards; *url; url++) {
		call.url = *url;
		call_select(&call, "SELECT sum(bytes_on_disk) FROM system.parts WHERE database = '%s' AND active",
			    call.database);
		*bytes += call_number(&call);
	}
	return call_end(&call, error);
}

static void destroy(Store *store)
{
	ClickHouse *house = (ClickHouse *)store;

	g_free(house->url);
	g_free(house->database);
	g_free(house->ca_file);
	g_strfreev(house->shards);
	g_array_unref(house->weights);
	g_free(house->all);
	g_free(house);
}

Store *clickhouse_store_open(const struct store_settings *settings, GError **error)
{
	ClickHouse *house = g_new0(ClickHouse, 1);

	house->store = (Store){
		.destroy = destroy,
		.insert = clickhouse_insert,
		.get_words = get_words,
		.get_stacks = get_words,
		.list_series = clickhouse_list_series,
		.list_labels = clickhouse_list_labels,
		.sum = clickhouse_sum,
		.count_batches = clickhouse_count_batches,
		.put_record = clickhouse_put_record,
		.get_records = clickhouse_get_records,
		.expire = expire,
		.measure = measure,
	};
	house->weights = g_array_new(FALSE, FALSE, sizeof(guint64));
	house->url = g_strdup(settings->place);
	house->database = g_strdup(settings->database);
	house->ca_file = g_strdup(settings->ca_file);
	house->timeout_ms = (gint64)(settings->timeout_ns / NS_PER_MS);
	if (clickhouse_set_up(house, settings, error))
		return &house->store;
	destroy(&house->store);
	return NULL;
}
