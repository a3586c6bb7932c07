/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A batch's parts as the store's words, and back. An id hashes all that its word says, so collectors agree on ids
 * without talking. The hashes are a part of the stored format.
 */
#pragma once

#include "kstrobe/store/words.pb-c.h"
#include "lib/batch_message.h"

/* A series, or with labels alone a set of them. */
typedef Kstrobe__Store__Series SeriesWord;

/* A label of a series is the same for many samples. All others, such as a thread's, belong to entries. */
gboolean words_is_series_key(const char *key);

/* Rollups keep only some of those. */
gboolean words_is_rollup_key(const char *key);

/* Sorts its labels, and gives its value. */
GBytes *words_pack_series(SeriesWord *word);
guint64 words_id_of_series(GBytes *value);
guint64 words_id_of_service(const SeriesWord *word);

/* The text of its label with this key, or "". */
const char *words_label_text(const SeriesWord *word, const char *key);

/* The number of the snapshot that a series is, or 0. */
gint64 words_snapshot(const SeriesWord *word);

/* It points into @batch. */
Kstrobe__Store__Label words_label_of(const BatchMessage *batch, const Kstrobe__V1__Label *label);

/* The set of those labels of @word that @keeps, or of all if that is NULL. */
guint32 words_add_labels(Profile *profile, const SeriesWord *word, gboolean (*keeps)(const char *key, const void *data),
			 const void *data);

/* The ids of a batch's parts, by its own. Stack 0 has id 0. A stack's class in the store is its enum stack_state. */
struct word_ids {
	guint64 *strings, *locations, *stacks;
};

struct word_ids words_identify(MessagePool *pool, const BatchMessage *batch);

/* @depth is the number of its frames. */
GBytes *words_pack_stack(const BatchMessage *batch, const struct word_ids *ids, guint32 stack, gsize depth);
GBytes *words_pack_location(const BatchMessage *batch, guint32 id);

/* The location's id in @profile, or 0 if the value is damaged. */
guint32 words_add_location(Profile *profile, const guint8 *value, gsize size);
