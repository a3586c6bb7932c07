/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The SQLite store's dictionary, in which each word has a small number beside its id. Each function takes the
 * connection of a transaction, and fails through it.
 */
#pragma once

#include "tools/collector/store/sqlite_database.h"
#include "tools/collector/store/store.h"

/* 0 if there is no such word. */
guint64 sqlite_number_of(Connection *connection, guint64 id);

/* An unknown number is a failure. */
guint64 sqlite_id_of(Connection *connection, guint64 number);

/* Both replace each of @words, of guint64, and 0 stays. An unknown id becomes 0; an unknown number is a failure. */
void sqlite_words_to_numbers(Connection *connection, GArray *words);
void sqlite_words_to_ids(Connection *connection, GArray *words);

/* As get_words() in store.h, but by their numbers, in whose order they come. */
void sqlite_read_words(Connection *connection, const GArray *numbers, store_word_taker take, void *data);
