/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The way into the store. Batches that come while one insert goes on share the next, since each insert costs a sync or
 * a part. It also remembers which words the store has, up to a limit.
 */
#pragma once

#include "tools/collector/store/store.h"

typedef struct writer Writer;

Writer *writer_create(Store *store);
void writer_destroy(Writer *writer);

/* Returns when @batches, of struct store_batch, are stored. */
gboolean writer_write(Writer *writer, const GPtrArray *batches, GError **error);

/* Between these two, a thread may ask whether the store surely has a word for a week. */
void writer_begin_asking(Writer *writer);
gboolean writer_has_word(const Writer *writer, guint64 id, gint64 week);
void writer_expect_word(const Writer *writer, guint64 id, gint64 week); /* speeds a later question */
void writer_end_asking(Writer *writer);
