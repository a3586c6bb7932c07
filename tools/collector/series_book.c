// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/series_book.h"

#include "tools/collector/id_map.h"

struct series_book {
	Store *store;
	MessagePool *pool;
	GPtrArray *words;
	IdMap places;	 /* from 1 */
	GArray *lacking; /* the ids that are being read */
};

static void add(SeriesBook *book, guint64 id, SeriesWord *word)
{
	g_ptr_array_add(book->words, word);
	id_map_set(&book->places, id, book->words->len);
}

SeriesBook *series_book_create(Store *store)
{
	SeriesBook *book = g_new(SeriesBook, 1);

	*book = (SeriesBook){ .store = store, .pool = message_pool_create(), .words = g_ptr_array_new() };
	add(book, 0, message_pool_message(book->pool, &kstrobe__store__series__descriptor));
	return book;
}

void series_book_destroy(SeriesBook *book)
{
	message_pool_destroy(book->pool);
	g_ptr_array_unref(book->words);
	id_map_deinit(&book->places);
	g_free(book);
}

static void take(void *data, guint place, const guint8 *value, gsize size)
{
	SeriesBook *book = data;
	SeriesWord *word = message_pool_unpack(book->pool, &kstrobe__store__series__descriptor, value, size, NULL);

	if (word)
		add(book, g_array_index(book->lacking, guint64, place), word);
}

gboolean series_book_read(SeriesBook *book, const GArray *ids, GError **error)
{
	g_autoptr(GArray) lacking = book->lacking = g_array_new(FALSE, FALSE, sizeof(guint64));
	guint before = book->words->len;

	for (guint i = 0; i < ids->len; i++)
		if (!id_map_get(&book->places, g_array_index(ids, guint64, i)))
			g_array_append_val(lacking, g_array_index(ids, guint64, i));
	return !lacking->len || (book->store->get_words(book->store, lacking, take, book, error) &&
				 store_check_missing(before + lacking->len - book->words->len, error));
}

GArray *series_book_list(SeriesBook *book, const struct store_range *range, GError **error)
{
	g_autoptr(GArray) listed = book->store->list_series(book->store, range, error);
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint64));

	for (guint i = 0; listed && i < listed->len; i++)
		g_array_append_val(ids, g_array_index(listed, struct store_series, i).id);
	return listed && series_book_read(book, ids, error) ? g_steal_pointer(&listed) : NULL;
}

const SeriesWord *series_book_get(const SeriesBook *book, guint64 id)
{
	return book->words->pdata[id_map_get(&book->places, id) - 1];
}
