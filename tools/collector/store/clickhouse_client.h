/* SPDX-License-Identifier: GPL-2.0 */
/* Statements for ClickHouse, over its HTTP interface. All those of one call of the store share a deadline. */
#pragma once

#include "lib/cursor.h"
#include "tools/collector/store/store.h"

/* For formats. */
#define SIGNED	 "%" G_GINT64_FORMAT
#define UNSIGNED "%" G_GUINT64_FORMAT

/* It does not change once it is open. */
typedef struct clickhouse {
	Store store;
	char *url, *database, *ca_file;
	GStrv shards;	 /* their URLs; without a cluster, the one server's */
	GArray *weights; /* of guint64: a 0, and for each shard the sum of its weight and those before it */
	char *all;	 /* after a table's name, it makes that of the table over all shards */
	gint64 timeout_ms;
} ClickHouse;

/* For one thread. Once anything has failed, it does nothing until it ends. */
typedef struct call {
	const ClickHouse *house;
	gint64 deadline_ms;
	GError *error;

	/* These may be set between statements. */
	const char *url;      /* of the server to ask */
	const char *database; /* in which tables are looked up, or NULL */
	guint block_rows;     /* that the engine reads at a time, or 0 for its default */

	struct cursor answer; /* to the last call_select(), in RowBinary */

	GBytes *reply;
	GString *path, *form; /* what the attached tables add to the next statement */
	char *boundary;
} Call;

Call call_begin(const Store *store);

/* Gives the first failure, if there was one. An answer that was read past its end is one too. */
gboolean call_end(Call *call, GError **error);

/* Likewise, and returns @results or frees them. */
GArray *call_end_with(Call *call, GArray *results, GError **error);

/* The next statement can read the table @name, with a column `NAME_id` and, if there are @groups, `NAME_group`. */
void call_attach(Call *call, const char *name, const GArray *ids, const GArray *groups);

/* The arguments of these are numbers and our own words, never text that came from outside. */
void call_run(Call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);
void call_select(Call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns once @block, in the Native format, is stored. @all is "" for the server's own table, or else the house's. */
void call_insert(Call *call, const char *table, const char *all, GBytes *block);

/* Every number in an answer has 64 bits. */
static inline guint64 call_number(Call *call)
{
	return cursor_unsigned(&call->answer, sizeof(guint64));
}

static inline struct cursor call_string(Call *call)
{
	return cursor_take(&call->answer, cursor_uleb128(&call->answer));
}

static inline gboolean call_has_row(const Call *call)
{
	return !call->error && cursor_has_more(&call->answer);
}

/* Of guint64: an answer that has one column. */
GArray *call_numbers(Call *call);
