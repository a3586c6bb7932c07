// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/store/store.h"

#include "lib/error.h"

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

GArray *store_records_create(void)
{
	return array_of(sizeof(struct store_record), clear_record);
}

gboolean store_fail_too_many(GError **error)
{
	return error_usage(error,
			   "the answer has more than the limit of %u distinct stacks, labels and times; ask for less "
			   "time, wider buckets or fewer labels",
			   STORE_MAX_SUMS);
}
