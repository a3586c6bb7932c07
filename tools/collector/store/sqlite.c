// SPDX-License-Identifier: GPL-2.0
/* The store in one SQLite file, which one collector has to itself. Rows name words by small numbers, which are the
 * handles. */
#include <unistd.h>

#include "daemon/folder_lock.h"
#include "lib/error.h"
#include "tools/collector/id_map.h"
#include "tools/collector/store/packed_entries.h"
#include "tools/collector/store/sqlite_sums.h"
#include "tools/collector/store/sqlite_words.h"

#define MAX_KEPT_NUMBERS (4U << 20)

/* Released ones never change. */
static const char *const migrations[] = {
	"CREATE TABLE words (number INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL UNIQUE,"
	"  week INTEGER NOT NULL, value BLOB NOT NULL);"
	"CREATE TABLE batches (tier INTEGER, time_ms INTEGER, id INTEGER, PRIMARY KEY (tier, time_ms, id)) WITHOUT "
	"ROWID;"
	"CREATE TABLE rows (tier INTEGER, time_ms INTEGER, batch INTEGER, duration_ms INTEGER, series INTEGER,"
	"  service INTEGER, weight INTEGER, samples INTEGER, entries BLOB);"
	/* With all but the entries, so that rows are listed and chosen without reading those. */
	"CREATE INDEX rows_by_time ON rows (tier, time_ms, batch, duration_ms, series, service, weight, samples);"
	"CREATE TABLE records (kind TEXT, key TEXT, expires_ms INTEGER, value BLOB, PRIMARY KEY (kind, key))",
	NULL,
};

struct sqlite_store {
	Store store;
	int lock;
	Database *database;

	GMutex numbers_lock; /* guards the rest, and is taken before a transaction begins */
	IdMap numbers;	     /* by id */
	gint64 expired_week;
};

static struct sqlite_store *own(Store *store)
{
	return (struct sqlite_store *)store;
}

static guint64 number_of(struct sqlite_store *store, Connection *writer, guint64 id)
{
	guint64 number = id_map_get(&store->numbers, id);

	if (number || !id)
		return number;
	number = sqlite_number_of(writer, id);
	if (number)
		id_map_set(&store->numbers, id, number);
	else
		connection_fail(writer,
				g_error_new(KSTROBE_ERROR, KSTROBE_ERROR_FAILED,
					    "the store lacks a stack or labels that it had; restart the collector"));
	return number;
}

static void insert_row(struct sqlite_store *store, Connection *writer, const struct store_batch *batch,
		       const struct store_row *row)
{
	g_autoptr(GArray) entries = g_array_copy(row->entries);
	g_autoptr(GBytes) packed = NULL;

	for (guint i = 0; i < entries->len; i++)
		id_map_prefetch(&store->numbers, g_array_index(entries, struct store_entry, i).stack);
	for (guint i = 0; i < entries->len; i++) {
		struct store_entry *entry = &g_array_index(entries, struct store_entry, i);

		entry->labels = number_of(store, writer, entry->labels);
		entry->stack = number_of(store, writer, entry->stack);
	}
	packed = packed_entries_write(entries);
	connection_run(writer,
		       connection_prepare(writer, "INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", "iiiiiiiib",
					  (gint64)batch->tier, batch->time_ms, batch->id, (gint64)batch->duration_ms,
					  row->series, row->service, row->total.weight, row->total.samples, packed));
}

static void insert_batch(struct sqlite_store *store, Connection *writer, const struct store_batch *batch)
{
	for (guint i = 0; i < batch->words->len; i++) {
		const struct store_word *word = &g_array_index(batch->words, struct store_word, i);

		connection_run(writer,
			       connection_prepare(writer,
						  "INSERT INTO words (id, week, value) VALUES (?, ?, ?) ON CONFLICT "
						  "DO UPDATE SET week = excluded.week WHERE week < excluded.week",
						  "iib", word->id, word->week, word->value));
	}
	if (!connection_run(writer, connection_prepare(writer, "INSERT OR IGNORE INTO batches VALUES (?, ?, ?)", "iii",
						       (gint64)batch->tier, batch->time_ms, batch->id)))
		return;
	for (guint i = 0; i < batch->rows->len; i++)
		insert_row(store, writer, batch, &g_array_index(batch->rows, struct store_row, i));
}

/* A transaction that is rolled back takes its words' numbers along. */
static gboolean insert(Store *base, const struct store_batch *const *batches, gsize count, GError **error)
{
	struct sqlite_store *store = own(base);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->numbers_lock);
	Connection *writer = database_write(store->database, error);
	gboolean is_done;

	for (gsize i = 0; writer && i < count; i++)
		insert_batch(store, writer, batches[i]);
	is_done = writer && connection_end(writer, error);
	if (!is_done || store->numbers.count > MAX_KEPT_NUMBERS)
		id_map_deinit(&store->numbers);
	return is_done;
}

static gboolean get_words(Store *store, const GArray *ids, store_word_taker take, void *data, GError **error)
{
	Connection *reader = database_read(own(store)->database, error);
	g_autoptr(GArray) numbers = g_array_copy((GArray *)ids);

	if (!reader)
		return FALSE;
	sqlite_words_to_numbers(reader, numbers);
	sqlite_read_words(reader, numbers, take, data);
	return connection_end(reader, error);
}

static gboolean get_stacks(Store *store, const GArray *handles, store_word_taker take, void *data, GError **error)
{
	Connection *reader = database_read(own(store)->database, error);

	if (reader)
		sqlite_read_words(reader, handles, take, data);
	return reader && connection_end(reader, error);
}

static gboolean identify_stacks(Store *store, GArray *handles, GError **error)
{
	Connection *reader = database_read(own(store)->database, error);

	if (reader)
		sqlite_words_to_ids(reader, handles);
	return reader && connection_end(reader, error);
}

static GArray *end_with(Connection *reader, GArray *results, GError **error)
{
	if (!connection_end(reader, error))
		g_clear_pointer(&results, g_array_unref);
	return results;
}

static GArray *list_series(Store *store, const struct store_range *range, GError **error)
{
	Connection *reader = database_read(own(store)->database, error);

	return reader ? end_with(reader, sqlite_list_series(reader, range), error) : NULL;
}

static GArray *list_labels(Store *store, const struct store_choice *choice, GError **error)
{
	Connection *reader = database_read(own(store)->database, error);

	return reader ? end_with(reader, sqlite_list_labels(reader, choice), error) : NULL;
}

static GArray *sum(Store *store, const struct store_choice *choice, GError **error)
{
	Connection *reader = database_read(own(store)->database, error);

	return reader ? end_with(reader, sqlite_sum(reader, choice), error) : NULL;
}

static GArray *count_batches(Store *store, gint64 from_ms, gint64 to_ms, GError **error)
{
	Connection *reader = database_read(own(store)->database, error);
	sqlite3_stmt *rows;
	GArray *hours;

	if (!reader)
		return NULL;
	hours = g_array_new(FALSE, FALSE, sizeof(struct store_hour));
	rows = connection_prepare(reader,
				  "SELECT time_ms / ?1 * ?1, count(*) FROM batches "
				  "WHERE tier = ? AND time_ms >= ? AND time_ms < ? GROUP BY 1 ORDER BY 1",
				  "iiii", MS_PER_HOUR, (gint64)TIER_RAW, from_ms, to_ms);
	while (connection_step(reader, rows))
		g_array_append_val(
			hours, ((struct store_hour){ sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1) }));
	return end_with(reader, hours, error);
}

static gboolean put_record(Store *store, const char *kind, const char *key, GBytes *value, gint64 expires_ms,
			   GError **error)
{
	Connection *writer = database_write(own(store)->database, error);

	if (!writer)
		return FALSE;
	connection_run(writer, connection_prepare(writer, "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", "ttib",
						  kind, key, expires_ms ?: G_MAXINT64, value));
	return connection_end(writer, error);
}

static GArray *get_records(Store *store, const char *kind, const char *first, const char *last, GError **error)
{
	Connection *reader = database_read(own(store)->database, error);
	sqlite3_stmt *rows;
	GArray *records;

	if (!reader)
		return NULL;
	records = store_records_create();
	rows = connection_prepare(
		reader,
		"SELECT key, value FROM records WHERE kind = ? AND key BETWEEN ? AND ? AND expires_ms > ? ORDER BY 1",
		"ttti", kind, first, last, store_now_ms());
	while (connection_step(reader, rows)) {
		const void *value = sqlite3_column_blob(rows, 1);

		g_array_append_val(records,
				   ((struct store_record){ g_strdup((const char *)sqlite3_column_text(rows, 0)),
							   g_bytes_new(value, sqlite3_column_bytes(rows, 1)) }));
	}
	return end_with(reader, records, error);
}

static void expire_tier(Connection *writer, gint64 tier, gint64 before_ms)
{
	connection_run(writer, connection_prepare(writer, "DELETE FROM rows WHERE tier = ? AND time_ms < ?", "ii", tier,
						  before_ms));
	connection_run(writer, connection_prepare(writer, "DELETE FROM batches WHERE tier = ? AND time_ms < ?", "ii",
						  tier, before_ms));
}

static gboolean expire(Store *base, struct store_horizon horizon, GError **error)
{
	struct sqlite_store *store = own(base);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->numbers_lock);
	Connection *writer = database_write(store->database, error);
	gint64 week = horizon.hourly_ms / MS_PER_WEEK;

	if (!writer)
		return FALSE;
	expire_tier(writer, TIER_RAW, horizon.raw_ms);
	expire_tier(writer, TIER_HOURLY, horizon.hourly_ms);
	connection_run(writer,
		       connection_prepare(writer, "DELETE FROM records WHERE expires_ms <= ?", "i", horizon.now_ms));

	/* This reads every word, so it is done once a week. */
	if (week != store->expired_week &&
	    connection_run(writer, connection_prepare(writer, "DELETE FROM words WHERE week < ?", "i", week)))
		id_map_deinit(&store->numbers);
	connection_run(writer, connection_prepare(writer, "PRAGMA incremental_vacuum", ""));
	if (!connection_end(writer, error))
		return FALSE;
	store->expired_week = week;
	return TRUE;
}

static gboolean measure(Store *store, guint64 *bytes, GError **error)
{
	Connection *reader = database_read(own(store)->database, error);
	sqlite3_stmt *size;

	if (!reader)
		return FALSE;
	size = connection_prepare(reader, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", "");
	*bytes = connection_step(reader, size) ? sqlite3_column_int64(size, 0) : 0;
	return connection_end(reader, error);
}

static void destroy(Store *base)
{
	struct sqlite_store *store = own(base);

	g_clear_pointer(&store->database, database_close);
	id_map_deinit(&store->numbers);
	g_mutex_clear(&store->numbers_lock);
	if (store->lock >= 0)
		close(store->lock);
	g_free(store);
}

Store *sqlite_store_open(const struct store_settings *settings, GError **error)
{
	g_autofree char *path = g_build_filename(settings->place, "store.sqlite", NULL);
	struct sqlite_store *store = g_new0(struct sqlite_store, 1);

	store->store = (Store){
		.destroy = destroy,
		.insert = insert,
		.get_words = get_words,
		.get_stacks = get_stacks,
		.identify_stacks = identify_stacks,
		.list_series = list_series,
		.list_labels = list_labels,
		.sum = sum,
		.count_batches = count_batches,
		.put_record = put_record,
		.get_records = get_records,
		.expire = expire,
		.measure = measure,
	};
	g_mutex_init(&store->numbers_lock);
	store->lock = folder_lock(settings->place, 0700, "--store", error);
	store->database = store->lock >= 0 ? database_open(path, migrations, error) : NULL;
	if (store->database)
		return &store->store;
	destroy(&store->store);
	return NULL;
}
