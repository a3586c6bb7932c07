// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/store/store.h"

#include "lib/error.h"
#include "tools/collector/id_map.h"

#define SUMS_AHEAD 16

Store *store_open(const struct store_settings *settings, GError **error)
{
	return (strstr(settings->place, "://") ? clickhouse_store_open : sqlite_store_open)(settings, error);
}

void store_destroy(Store *store)
{
	store->destroy(store);
}

gboolean store_get_record(Store *store, const char *kind, const char *key, GBytes **value, GError **error)
{
	g_autoptr(GArray) records = store->get_records(store, kind, key, key, error);

	*value = records && records->len ? g_bytes_ref(g_array_index(records, struct store_record, 0).value) : NULL;
	return records != NULL;
}

gboolean store_delete_record(Store *store, const char *kind, const char *key, GError **error)
{
	g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);

	return store->put_record(store, kind, key, nothing, 1, error);
}

gint64 store_now_ms(void)
{
	return g_get_real_time() / G_TIME_SPAN_MILLISECOND;
}

static GArray *array_of(guint element_size, GDestroyNotify clear)
{
	GArray *array = g_array_new(FALSE, FALSE, element_size);

	g_array_set_clear_func(array, clear);
	return array;
}

static void clear_word(void *word)
{
	g_bytes_unref(((struct store_word *)word)->value);
}

static void clear_row(void *row)
{
	g_array_unref(((struct store_row *)row)->entries);
}

static void clear_record(void *data)
{
	struct store_record *record = data;

	g_free(record->key);
	g_bytes_unref(record->value);
}

struct store_batch *store_batch_create(enum store_tier tier, guint64 id, gint64 time_ms, guint32 duration_ms)
{
	struct store_batch *batch = g_new(struct store_batch, 1);

	*batch = (struct store_batch){ tier,
				       id,
				       time_ms,
				       duration_ms,
				       array_of(sizeof(struct store_word), clear_word),
				       array_of(sizeof(struct store_row), clear_row) };
	return batch;
}

void store_batch_destroy(struct store_batch *batch)
{
	g_array_unref(batch->words);
	g_array_unref(batch->rows);
	g_free(batch);
}

GArray *store_list_stacks(GArray *sums)
{
	struct store_sum *all = (struct store_sum *)sums->data;
	GArray *stacks = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_auto(IdMap) places = { 0 };

	for (guint i = 0; i < sums->len; i++) {
		if (i + SUMS_AHEAD < sums->len)
			id_map_prefetch(&places, all[i + SUMS_AHEAD].stack);
		if (all[i].stack)
			all[i].stack = id_map_place(&places, stacks, all[i].stack);
	}
	return stacks;
}

gboolean store_identify_sums(Store *store, GArray *sums, GError **error)
{
	g_autoptr(GArray) stacks = store->identify_stacks ? store_list_stacks(sums) : NULL;

	if (stacks && !store->identify_stacks(store, stacks, error))
		return FALSE;
	for (guint i = 0; stacks && i < sums->len; i++) {
		guint64 *stack = &g_array_index(sums, struct store_sum, i).stack;

		*stack = *stack ? g_array_index(stacks, guint64, *stack - 1) : 0;
	}
	return TRUE;
}

GArray *store_records_create(void)
{
	return array_of(sizeof(struct store_record), clear_record);
}

gboolean store_check_missing(gsize count, GError **error)
{
	return !count ||
	       error_failed(error,
			    "the store is damaged: its samples name %zu stacks, frames or sets of labels that "
			    "it lacks",
			    count);
}

gboolean store_fail_too_many(GError **error)
{
	return error_usage(error,
			   "the answer has more than the limit of %u distinct stacks, labels and times; ask for less "
			   "time, wider buckets or fewer labels",
			   STORE_MAX_SUMS);
}
