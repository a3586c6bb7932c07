// SPDX-License-Identifier: GPL-2.0
/*
 * Each shard gets its own words and rows directly, and all at once. Through a Distributed table, one server would take
 * apart, compress and pass on all that a fleet sends.
 */
#include "tools/collector/store/clickhouse_insert.h"

#include "tools/collector/id_sort.h"
#include "tools/collector/store/clickhouse_block.h"
#include "tools/collector/store/clickhouse_sums.h"

/* An odd number whose bits are well mixed. */
#define MIXER G_GUINT64_CONSTANT(0x9e3779b97f4a7c15)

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

/* One shard's part of an insert. */
struct share {
	Call call;
	guint shard;
	const struct store_batch *const *batches;
	gsize count;
	GThread *thread;
};

/* Only within a shard does a row replace another, so a batch that comes again must go where it went before. */
static gboolean belongs_to(const struct share *share, guint64 id)
{
	const GArray *weights = share->call.house->weights;
	guint64 slot = (id * MIXER >> 32) % g_array_index(weights, guint64, weights->len - 1);

	return slot >= g_array_index(weights, guint64, share->shard) &&
	       slot < g_array_index(weights, guint64, share->shard + 1);
}

static gboolean are_of_one_run(const struct store_entry *a, const struct store_entry *b)
{
	return a->labels == b->labels && a->amount.samples == b->amount.samples && a->amount.weight == b->amount.weight;
}

/*
 * In a steady order, the stacks of a series repeat from row to row, which is all that compresses them. Where the few
 * bits here fail to tell two runs apart, those merely come in more pieces.
 */
static guint64 order_of(const struct store_entry *entry)
{
	return (entry->labels * MIXER >> 44) << 44 | MIN(entry->amount.samples, 0x3ff) << 34 |
	       (entry->amount.weight * MIXER >> 54) << 24 | entry->stack >> 40;
}

static void add_runs(Block *block, const GArray *entries)
{
	const struct store_entry *all = (const struct store_entry *)entries->data;
	g_autofree struct id_slot *sorted = g_new(struct id_slot, entries->len);
	g_autofree guint64 *stacks = g_new(guint64, entries->len);

	for (guint i = 0; i < entries->len; i++)
		sorted[i] = (struct id_slot){ order_of(&all[i]), i };
	id_sort(sorted, entries->len);

	for (guint i = 0, count = 0; i < entries->len; i++) {
		const struct store_entry *entry = &all[sorted[i].value];

		stacks[count++] = entry->stack;
		if (i + 1 < entries->len && are_of_one_run(entry, &all[sorted[i + 1].value]))
			continue;
		block_add_number(block, RUN_LABELS, entry->labels);
		block_add_number(block, RUN_WEIGHT, entry->amount.weight);
		block_add_number(block, RUN_SAMPLES, entry->amount.samples);
		block_add_numbers(block, RUN_STACKS, stacks, count);
		block_end_array(block, RUN_STACKS, 1);
		count = 0;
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
static void insert_tier(struct share *share, enum store_tier tier)
{
	g_autoptr(Block) block = block_create(row_columns);

	for (const struct store_batch *const *batch = share->batches; batch < share->batches + share->count; batch++) {
		if ((*batch)->tier != tier || !belongs_to(share, (*batch)->id))
			continue;

		/* Batches are counted by a row of zeros, which sorts before the others of its hour. */
		add_row(block, *batch, &(struct store_row){ 0 });
		for (guint i = 0; i < (*batch)->rows->len; i++)
			add_row(block, *batch, &g_array_index((*batch)->rows, struct store_row, i));
	}
	block_insert(block, &share->call, clickhouse_table_of(tier), "");
}

static void *insert_rows(void *share)
{
	insert_tier(share, TIER_RAW);
	insert_tier(share, TIER_HOURLY);
	return NULL;
}

static void *insert_words(void *data)
{
	enum {
		ID,
		WEEK,
		VALUE
	};
	g_autoptr(Block) block = block_create((const char *const[]){ "id UInt64", "week Int64", "value String", NULL });
	struct share *share = data;

	for (const struct store_batch *const *batch = share->batches; batch < share->batches + share->count; batch++) {
		for (guint i = 0; i < (*batch)->words->len; i++) {
			const struct store_word *word = &g_array_index((*batch)->words, struct store_word, i);

			if (!belongs_to(share, word->id))
				continue;
			block_add_number(block, ID, word->id);
			block_add_number(block, WEEK, word->week);
			block_add_string(block, VALUE, g_bytes_get_data(word->value, NULL),
					 g_bytes_get_size(word->value));
		}
	}
	block_insert(block, &share->call, "words", "");
	return NULL;
}

static gboolean do_on_all(struct share *shares, guint count, GThreadFunc work)
{
	gboolean is_done = TRUE;

	for (guint i = 1; i < count; i++)
		shares[i].thread = g_thread_new("kstrobe-shard", work, &shares[i]);
	work(shares);
	for (guint i = 1; i < count; i++)
		g_thread_join(shares[i].thread);

	for (guint i = 0; i < count; i++)
		is_done &= !shares[i].call.error;
	return is_done;
}

gboolean clickhouse_insert(Store *store, const struct store_batch *const *batches, gsize count, GError **error)
{
	GStrv urls = ((const ClickHouse *)store)->shards;
	guint shards = g_strv_length(urls);
	g_autofree struct share *shares = g_new(struct share, shards);
	gboolean is_done = TRUE;

	for (guint i = 0; i < shards; i++) {
		shares[i] = (struct share){ call_begin(store), i, batches, count, NULL };
		shares[i].call.url = urls[i];
	}
	if (do_on_all(shares, shards, insert_words))
		do_on_all(shares, shards, insert_rows);
	for (guint i = 0; i < shards; i++)
		is_done &= call_end(&shares[i].call, is_done ? error : NULL);
	return is_done;
}
