// SPDX-License-Identifier: GPL-2.0
/* The store in ClickHouse, which any number of collectors share. It keeps nothing between calls. */
#include <stdlib.h>

#include "daemon/capture/clock.h"
#include "tools/collector/store/clickhouse_block.h"
#include "tools/collector/store/clickhouse_records.h"
#include "tools/collector/store/clickhouse_schema.h"
#include "tools/collector/store/clickhouse_sums.h"

enum {
	HOUR,
	SERVICE,
	SERIES,
	TIME,
	BATCH,
	DURATION,
	WEIGHT,
	SAMPLES,
	RUN_LABELS,
	RUN_WEIGHT,
	RUN_SAMPLES,
	RUN_STACKS
};

/* A run is the entries that differ in nothing but their stacks. */
static const char *const row_columns[] = {
	[HOUR] = "hour Int64",
	[SERVICE] = "service UInt64",
	[SERIES] = "series UInt64",
	[TIME] = "time_ms Int64",
	[BATCH] = "batch UInt64",
	[DURATION] = "duration_ms Int64",
	[WEIGHT] = "weight UInt64",
	[SAMPLES] = "samples UInt64",
	[RUN_LABELS] = "run_labels Array(UInt64)",
	[RUN_WEIGHT] = "run_weight Array(UInt64)",
	[RUN_SAMPLES] = "run_samples Array(UInt64)",
	[RUN_STACKS] = "run_stacks Array(Array(UInt64))",
	NULL,
};

static int compare_numbers(guint64 a, guint64 b)
{
	return (a > b) - (a < b);
}

static int compare_runs(const struct store_entry *a, const struct store_entry *b)
{
	return compare_numbers(a->labels, b->labels)		       ?:
		       compare_numbers(a->amount.samples, b->amount.samples) ?:
								       compare_numbers(a->amount.weight, b->amount.weight);
}

/* In a steady order, the stacks of a series repeat from row to row, which is all that compresses them. */
static int compare_entries(const void *a, const void *b)
{
	return compare_runs(a, b)
		       ?: compare_numbers(((const struct store_entry *)a)->stack,
					  ((const struct store_entry *)b)->stack);
}

static void add_runs(Block *block, const GArray *entries)
{
	g_autofree struct store_entry *sorted = g_memdup2(entries->data, entries->len * sizeof(*sorted));

	qsort(sorted, entries->len, sizeof(*sorted), compare_entries);
	for (const struct store_entry *entry = sorted, *end = sorted + entries->len; entry < end; entry++) {
		block_add_number(block, RUN_STACKS, entry->stack);
		if (entry + 1 < end && !compare_runs(entry, entry + 1))
			continue;
		block_add_number(block, RUN_LABELS, entry->labels);
		block_add_number(block, RUN_WEIGHT, entry->amount.weight);
		block_add_number(block, RUN_SAMPLES, entry->amount.samples);
		block_end_array(block, RUN_STACKS, 1);
	}
}

static void add_row(Block *block, const struct store_batch *batch, const struct store_row *row)
{
	block_add_number(block, HOUR, batch->time_ms / MS_PER_HOUR);
	block_add_number(block, SERVICE, row->service);
	block_add_number(block, SERIES, row->series);
	block_add_number(block, TIME, batch->time_ms);
	block_add_number(block, BATCH, batch->id);
	block_add_number(block, DURATION, batch->duration_ms);
	block_add_number(block, WEIGHT, row->total.weight);
	block_add_number(block, SAMPLES, row->total.samples);
	if (row->entries && row->entries->len)
		add_runs(block, row->entries);
	for (guint column = RUN_LABELS; column <= RUN_STACKS; column++)
		block_end_array(block, column, 0);
}

/* The rows of a batch have one shard and one partition, so they are in one part, which appears whole or not at all. */
static void insert_rows(Call *call, enum store_tier tier, const struct store_batch *const *batches, gsize count)
{
	g_autoptr(Block) block = block_create(row_columns);

	for (const struct store_batch *const *batch = batches; batch < batches + count; batch++) {
		if ((*batch)->tier != tier)
			continue;

		/* Batches are counted by a row of zeros, which sorts before the others of its hour. */
		add_row(block, *batch, &(struct store_row){ 0 });
		for (guint i = 0; i < (*batch)->rows->len; i++)
			add_row(block, *batch, &g_array_index((*batch)->rows, struct store_row, i));
	}
	block_insert(block, call, clickhouse_table_of(tier));
}

static void insert_words(Call *call, const struct store_batch *const *batches, gsize count)
{
	enum {
		ID,
		WEEK,
		VALUE
	};
	g_autoptr(Block) block = block_create((const char *const[]){ "id UInt64", "week Int64", "value String", NULL });

	for (const struct store_batch *const *batch = batches; batch < batches + count; batch++) {
		for (guint i = 0; i < (*batch)->words->len; i++) {
			const struct store_word *word = &g_array_index((*batch)->words, struct store_word, i);

			block_add_number(block, ID, word->id);
			block_add_number(block, WEEK, word->week);
			block_add_string(block, VALUE, g_bytes_get_data(word->value, NULL),
					 g_bytes_get_size(word->value));
		}
	}
	block_insert(block, call, "words");
}

static gboolean insert(Store *store, const struct store_batch *const *batches, gsize count, GError **error)
{
	Call call = call_begin(store);

	insert_words(&call, batches, count);
	insert_rows(&call, TIER_RAW, batches, count);
	insert_rows(&call, TIER_HOURLY, batches, count);
	return call_end(&call, error);
}

static gboolean get_words(Store *store, const GArray *ids, store_word_taker take, void *data, GError **error)
{
	Call call = call_begin(store);

	if (ids->len) {
		call_attach(&call, "wanted", ids, NULL);
		call_select(&call, "SELECT id, value FROM words%s PREWHERE id IN wanted LIMIT 1 BY id",
			    call.house->all);
	}
	while (call_has_row(&call)) {
		guint64 id = call_number(&call);
		struct cursor value = call_string(&call);

		if (!value.failed)
			take(data, id, value.at, value.end - value.at);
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
	g_free(house->all);
	g_free(house);
}

Store *clickhouse_store_open(const struct store_settings *settings, GError **error)
{
	ClickHouse *house = g_new0(ClickHouse, 1);

	house->store = (Store){
		.destroy = destroy,
		.insert = insert,
		.get_words = get_words,
		.list_series = clickhouse_list_series,
		.list_labels = clickhouse_list_labels,
		.sum = clickhouse_sum,
		.count_batches = clickhouse_count_batches,
		.put_record = clickhouse_put_record,
		.get_records = clickhouse_get_records,
		.expire = expire,
		.measure = measure,
	};
	house->url = g_strdup(settings->place);
	house->database = g_strdup(settings->database);
	house->ca_file = g_strdup(settings->ca_file);
	house->timeout_ms = (gint64)(settings->timeout_ns / NS_PER_MS);
	if (clickhouse_set_up(house, settings, error))
		return &house->store;
	destroy(&house->store);
	return NULL;
}
