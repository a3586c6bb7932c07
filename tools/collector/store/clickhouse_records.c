// SPDX-License-Identifier: GPL-2.0
/*
 * Each write is a row with a random id. Of a key's rows, FINAL gives the one that the server got last, so no clock has
 * a say. A value that is larger than a piece is not in its row but in `pieces`, under that id, and is put there first.
 */
#include "tools/collector/store/clickhouse_records.h"

#include "lib/error.h"
#include "tools/collector/store/clickhouse_block.h"

/* The server merges 8192 rows of each part at a time, whatever their size. */
#define PIECE_BYTES	  ((gsize)16 << 10)
#define INSERT_BYTES	  (2048 * PIECE_BYTES)
#define PIECES_BLOCK_ROWS 256

/* Until then, the row of a piece may be on its way, even from a collector whose clock is behind. */
#define PIECE_GRACE_MS MS_PER_HOUR

#define IDS_PER_DELETE 5000
#define IDS_PER_EXPIRY (10 * IDS_PER_DELETE)

static void put_pieces(Call *call, guint64 id, const guint8 *value, gsize size)
{
	enum {
		ID,
		START,
		WRITTEN,
		VALUE
	};
	static const char *const columns[] = { "id UInt64", "start UInt64", "written_ms Int64", "value String", NULL };
	gint64 now_ms = store_now_ms();

	for (gsize first = 0; first < size && !call->error; first += INSERT_BYTES) {
		g_autoptr(Block) block = block_create(columns);

		for (gsize start = first; start < MIN(size, first + INSERT_BYTES); start += PIECE_BYTES) {
			block_add_number(block, ID, id);
			block_add_number(block, START, start);
			block_add_number(block, WRITTEN, now_ms);
			block_add_string(block, VALUE, value + start, MIN(PIECE_BYTES, size - start));
		}
		block_insert(block, call, "pieces", call->house->all);
	}
}

gboolean clickhouse_put_record(Store *store, const char *kind, const char *key, GBytes *value, gint64 expires_ms,
			       GError **error)
{
	enum {
		KIND,
		KEY,
		ID,
		EXPIRES,
		SIZE,
		VALUE
	};
	static const char *const columns[] = { "kind String", "key String",   "id UInt64", "expires_ms Int64",
					       "size UInt64", "value String", NULL };
	guint64 id = (guint64)g_random_int() << 32 | g_random_int();
	g_autoptr(Block) block = block_create(columns);
	gsize size = g_bytes_get_size(value);
	Call call = call_begin(store);

	if (size > PIECE_BYTES)
		put_pieces(&call, id, g_bytes_get_data(value, NULL), size);

	block_add_string(block, KIND, kind, strlen(kind));
	block_add_string(block, KEY, key, strlen(key));
	block_add_number(block, ID, id);
	block_add_number(block, EXPIRES, expires_ms ?: G_MAXINT64);
	block_add_number(block, SIZE, size);
	block_add_string(block, VALUE, g_bytes_get_data(value, NULL), size > PIECE_BYTES ? 0 : size);
	block_insert(block, &call, "records", call.house->all);
	return call_end(&call, error);
}

static GBytes *get_pieces(Call *call, guint64 id, gsize size)
{
	GString *value = g_string_new(NULL);

	call->block_rows = PIECES_BLOCK_ROWS;
	for (gsize first = 0; first < size && value->len == first && !call->error; first += INSERT_BYTES) {
		call_select(call,
			    "SELECT value FROM pieces%s PREWHERE id = " UNSIGNED
			    " AND start >= %zu AND start < %zu ORDER BY start",
			    call->house->all, id, first, first + INSERT_BYTES);
		while (call_has_row(call)) {
			struct cursor piece = call_string(call);

			g_string_append_len(value, (const char *)piece.at, piece.end - piece.at);
		}
	}
	if (value->len != size && !call->error)
		error_failed(&call->error, "ClickHouse: a record has %zu of its %zu bytes; a shard may have lost data",
			     value->len, size);
	return g_string_free_to_bytes(value);
}

/* The index serves constants alone. As hexadecimal digits, no key can be anything but a value. */
static char *constant_of(const char *text)
{
	GString *sql = g_string_new("unhex('");

	for (; *text; text++)
		g_string_append_printf(sql, "%02x", (guint8)*text);
	return g_string_free(g_string_append(sql, "')"), FALSE);
}

struct pieced {
	guint place;
	guint64 id, size;
};

GArray *clickhouse_get_records(Store *store, const char *kind, const char *first, const char *last, GError **error)
{
	g_autofree char *kind_sql = constant_of(kind), *first_sql = constant_of(first), *last_sql = constant_of(last);
	g_autoptr(GArray) all_pieced = g_array_new(FALSE, FALSE, sizeof(struct pieced));
	GArray *records = store_records_create();
	Call call = call_begin(store);

	call_select(&call,
		    "SELECT key, value, id, size FROM records%s FINAL PREWHERE kind = %s AND key >= %s AND key <= %s"
		    " WHERE expires_ms > " SIGNED " ORDER BY key",
		    call.house->all, kind_sql, first_sql, last_sql, store_now_ms());
	while (call_has_row(&call)) {
		struct cursor key = call_string(&call), value = call_string(&call);
		struct store_record record = { g_strndup((const char *)key.at, key.end - key.at),
					       g_bytes_new(value.at, value.end - value.at) };
		struct pieced pieced = { .place = records->len, .id = call_number(&call) };

		pieced.size = call_number(&call);
		if (pieced.size != g_bytes_get_size(record.value))
			g_array_append_val(all_pieced, pieced);
		g_array_append_val(records, record);
	}

	for (guint i = 0; i < all_pieced->len; i++) {
		const struct pieced *pieced = &g_array_index(all_pieced, struct pieced, i);
		GBytes **value = &g_array_index(records, struct store_record, pieced->place).value;

		g_bytes_unref(*value);
		*value = get_pieces(&call, pieced->id, pieced->size);
	}
	return call_end_with(&call, records, error);
}

/* Deletes, on every shard, the rows whose ids are the last answer. */
static void delete_answered(Call *call, const char *table)
{
	g_autoptr(GArray) ids = call_numbers(call);

	for (guint first = 0; first < ids->len; first += IDS_PER_DELETE) {
		g_autoptr(GString) list = g_string_new(NULL);

		for (guint i = first; i < MIN(ids->len, first + IDS_PER_DELETE); i++)
			g_string_append_printf(list, "," UNSIGNED, g_array_index(ids, guint64, i));
		for (char **url = call->house->shards; *url; url++) {
			call->url = *url;
			call_run(call, "ALTER TABLE %s DELETE WHERE id IN (%s)", table, list->str + 1);
		}
	}
	call->url = call->house->url;
}

void clickhouse_expire_records(Call *call, gint64 now_ms)
{
	const char *all = call->house->all;

	/* An expired row may hide earlier ones of its key, so it goes only once a merge has removed those. */
	for (char **url = call->house->shards; *url; url++) {
		call->url = *url;
		call_run(call, "OPTIMIZE TABLE records FINAL");
	}
	call->url = call->house->url;
	call_select(call,
		    "SELECT any(id) FROM records%s GROUP BY kind, key HAVING count() = 1 AND max(expires_ms) <= " SIGNED
		    " LIMIT %d",
		    all, now_ms, IDS_PER_EXPIRY);
	delete_answered(call, "records");

	call_select(call,
		    "SELECT DISTINCT id FROM pieces%s WHERE written_ms < " SIGNED
		    " AND id GLOBAL NOT IN (SELECT id FROM records%s WHERE expires_ms > " SIGNED ") LIMIT %d",
		    all, now_ms - PIECE_GRACE_MS - call->house->timeout_ms, all, now_ms, IDS_PER_EXPIRY);
	delete_answered(call, "pieces");
}
