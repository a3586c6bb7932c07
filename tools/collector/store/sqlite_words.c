// SPDX-License-Identifier: GPL-2.0
/* A query wants a good part of all words, and a step to the next costs a tenth of a search. So they are read in order.
 */
#include "tools/collector/store/sqlite_words.h"

#include "tools/collector/id_sort.h"

#define MAX_STEPS 4
/* SQLite's numbers are signed. */
#define SIGN_BIT (G_GUINT64_CONSTANT(1) << 63)

/* @place is that of the key among those that were asked for. */
typedef void (*row_taker)(void *data, gsize place, sqlite3_stmt *row);

/* @sql gives the rows from a key on, in order, with the key in the first column. */
static void find_rows(Connection *connection, const char *sql, const GArray *keys, row_taker take, void *data)
{
	g_autofree struct id_slot *sorted = g_new(struct id_slot, keys->len);
	sqlite3_stmt *row = NULL;
	gint64 found = 0;

	for (guint i = 0; i < keys->len; i++)
		sorted[i] = (struct id_slot){ g_array_index(keys, guint64, i) ^ SIGN_BIT, i };
	id_sort(sorted, keys->len);

	for (guint i = 0; i < keys->len; i++) {
		gint64 wanted = (gint64)(sorted[i].key ^ SIGN_BIT);

		for (guint steps = 0; !row || found < wanted; steps++) {
			if (!row || steps == MAX_STEPS)
				row = connection_prepare(connection, sql, "i", wanted);
			if (!connection_step(connection, row))
				return;
			found = sqlite3_column_int64(row, 0);
		}
		if (found == wanted)
			take(data, sorted[i].value, row);
	}
}

static void take_name(void *words, gsize place, sqlite3_stmt *row)
{
	((guint64 *)words)[place] = sqlite3_column_int64(row, 1);
}

static void rename_words(Connection *connection, const char *sql, GArray *words)
{
	g_autoptr(GArray) keys = g_array_copy(words);

	for (guint i = 0; i < words->len; i++)
		g_array_index(words, guint64, i) = 0;
	find_rows(connection, sql, keys, take_name, words->data);
}

void sqlite_words_to_numbers(Connection *connection, GArray *words)
{
	rename_words(connection, "SELECT id, number FROM words WHERE id >= ? ORDER BY 1", words);
}

static gsize count_zeros(const GArray *words)
{
	gsize count = 0;

	for (guint i = 0; i < words->len; i++)
		count += !g_array_index(words, guint64, i);
	return count;
}

void sqlite_words_to_ids(Connection *connection, GArray *words)
{
	gsize zeros = count_zeros(words);
	GError *error = NULL;

	rename_words(connection, "SELECT number, id FROM words WHERE number >= ? ORDER BY 1", words);
	if (!store_check_missing(count_zeros(words) - zeros, &error))
		connection_fail(connection, error);
}

guint64 sqlite_number_of(Connection *connection, guint64 id)
{
	sqlite3_stmt *row = connection_prepare(connection, "SELECT number FROM words WHERE id = ?", "i", id);

	return connection_step(connection, row) ? sqlite3_column_int64(row, 0) : 0;
}

guint64 sqlite_id_of(Connection *connection, guint64 number)
{
	sqlite3_stmt *row = connection_prepare(connection, "SELECT id FROM words WHERE number = ?", "i", number);
	GError *error = NULL;

	if (connection_step(connection, row))
		return sqlite3_column_int64(row, 0);
	store_check_missing(1, &error);
	connection_fail(connection, error);
	return 0;
}

struct getting {
	store_word_taker take;
	void *data;
};

static void take_value(void *data, gsize place, sqlite3_stmt *row)
{
	const struct getting *getting = data;
	const guint8 *value = sqlite3_column_blob(row, 1);

	getting->take(getting->data, place, value, sqlite3_column_bytes(row, 1));
}

void sqlite_read_words(Connection *connection, const GArray *numbers, store_word_taker take, void *data)
{
	find_rows(connection, "SELECT number, value FROM words WHERE number >= ? ORDER BY 1", numbers, take_value,
		  &(struct getting){ take, data });
}
