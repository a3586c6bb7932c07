/* SPDX-License-Identifier: GPL-2.0 */
/* Series and sets of labels that have been read from the store, for one piece of work. */
#pragma once

#include "tools/collector/store/store.h"
#include "tools/collector/words.h"

typedef struct series_book SeriesBook;

SeriesBook *series_book_create(Store *store);
void series_book_destroy(SeriesBook *book);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SeriesBook, series_book_destroy)

/* Reads those of @ids, of guint64, that it lacks. It is an error if the store lacks one too. */
gboolean series_book_read(SeriesBook *book, const GArray *ids, GError **error);

/* Lists the series of @range, and reads them. */
GArray *series_book_list(SeriesBook *book, const struct store_range *range, GError **error);

/* One that has been read. Id 0 has no labels. */
const SeriesWord *series_book_get(const SeriesBook *book, guint64 id);
