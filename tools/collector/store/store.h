/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the collector keeps all that it knows. A store understands numbers and opaque bytes alone, so no name from a
 * profile is ever a part of its SQL. For any thread. Each call is whole or fails, within the store's time-out.
 *
 * Words   A dictionary from an id, which is a hash of the value and never 0, to bytes: a series, a set of labels, a
 *         stack or a location. Each is put again for every week in which it is used.
 * Handles A store's own numbers for stacks, by which it finds them faster than by their ids. None is 0.
 * Classes The class of a stack is its id modulo STORE_STACK_CLASSES. That of no stack is 0.
 * Rows    The samples of one series in one batch. A batch that is inserted twice counts once.
 * Records Bytes by kind and key, for all else. The last write wins.
 */
#pragma once

#include "lib/profile.h"

#define MS_PER_SECOND G_GINT64_CONSTANT(1000)
#define MS_PER_HOUR   (3600 * MS_PER_SECOND)
#define MS_PER_DAY    (24 * MS_PER_HOUR)
#define MS_PER_WEEK   (7 * MS_PER_DAY)

/* A sum with more results fails with store_fail_too_many(). */
#define STORE_MAX_SUMS (4U << 20)

#define STORE_STACK_CLASSES 4

enum store_tier {
	TIER_RAW,
	TIER_HOURLY, /* rollups; each is a batch whose time is the start of its hour */
};

struct store_word {
	guint64 id;
	gint64 week; /* a row's time_ms / MS_PER_WEEK */
	GBytes *value;
};

struct store_entry {
	guint64 labels, stack; /* words, or 0 for none */
	struct amount amount;
};

struct store_row {
	guint64 series;
	guint64 service; /* a hash of its name, which the series settles; a store may order rows by it */
	struct amount total;
	GArray *entries; /* of struct store_entry, with equal labels next to each other; it may be empty */
};

struct store_batch {
	enum store_tier tier;
	guint64 id;	/* with the time, it tells batches apart */
	gint64 time_ms; /* its middle, since 1970 */
	guint32 duration_ms;
	GArray *words; /* of struct store_word: those of its rows that may be new */
	GArray *rows;  /* of struct store_row, no series twice */
};

struct store_range {
	enum store_tier tier;
	gint64 from_ms, to_ms; /* up to, and without */
	const GArray *batches; /* of guint64, the only ids that count; or NULL for all */
};

struct store_mapping {
	GArray *ids;	/* of guint64, no id twice; what has another id is left out */
	GArray *groups; /* of guint32, from 1 up, for each of those */
};

struct store_choice {
	struct store_range range;
	struct store_mapping series; /* not empty */
	GArray *services;	     /* of guint64: those of these series, each once */
	struct store_mapping labels; /* not empty; or with NULL arrays, all entries count, in group 0 */
	gint64 bucket_ms;	     /* 0 sums over all the range */
	gboolean by_class;	     /* stacks of one class are summed together */
};

struct store_series {
	guint64 id, service;
	struct amount total;
	gint64 first_ms, last_ms; /* the earliest start and the latest end of its batches */
};

struct store_sum {
	guint32 series_group, labels_group;
	gint64 bucket_ms; /* its start, a multiple of the width; or 0 */
	guint64 stack;	  /* its handle, or 0 for none; or its class */
	struct amount amount;
};

struct store_hour {
	gint64 start_ms;
	guint64 batches;
};

struct store_record {
	char *key;
	GBytes *value;
};

/* What is older may be deleted, at once or with the rest of its day or week. */
struct store_horizon {
	gint64 raw_ms, hourly_ms; /* words go with the second */
	gint64 now_ms;		  /* for records */
};

typedef struct store Store;
/* @place is that of the word among those that were asked for. */
typedef void (*store_word_taker)(void *data, guint place, const guint8 *value, gsize size);

/* Each store begins with these, and is called as in store->insert(store, ...). */
struct store {
	void (*destroy)(Store *store);

	/* When it returns TRUE all of them are stored. Otherwise each is stored whole, with its words, or not at all.
	 */
	gboolean (*insert)(Store *store, const struct store_batch *const *batches, gsize count, GError **error);

	/* Calls @take once for each of @ids, of guint64 and distinct, that it has. */
	gboolean (*get_words)(Store *store, const GArray *ids, store_word_taker take, void *data, GError **error);

	/* The same for stacks, by their handles. */
	gboolean (*get_stacks)(Store *store, const GArray *handles, store_word_taker take, void *data, GError **error);

	/* Replaces each of @handles, of guint64, with its stack's id. NULL in a store whose handles are the ids. */
	gboolean (*identify_stacks)(Store *store, GArray *handles, GError **error);

	/* Of struct store_series. */
	GArray *(*list_series)(Store *store, const struct store_range *range, GError **error);

	/* Of guint64: the distinct labels, 0 among them, of the entries of @choice's series. */
	GArray *(*list_labels)(Store *store, const struct store_choice *choice, GError **error);

	/* Of struct store_sum, one for each combination of its first four members. */
	GArray *(*sum)(Store *store, const struct store_choice *choice, GError **error);

	/* Of struct store_hour, in order: the hours in which the range has raw batches. */
	GArray *(*count_batches)(Store *store, gint64 from_ms, gint64 to_ms, GError **error);

	/* A @kind is a word of ours. A @key is any text. The record is gone from @expires_ms on, unless that is 0. */
	gboolean (*put_record)(Store *store, const char *kind, const char *key, GBytes *value, gint64 expires_ms,
			       GError **error);

	/* Of struct store_record, in order of their keys' bytes: those from @first to @last, with both. */
	GArray *(*get_records)(Store *store, const char *kind, const char *first, const char *last, GError **error);

	gboolean (*expire)(Store *store, struct store_horizon horizon, GError **error);

	/* What it takes on disks. */
	gboolean (*measure)(Store *store, guint64 *bytes, GError **error);
};

/* As @last of get_records(), it comes after every key. */
#define STORE_LAST_KEY "\xf4\x8f\xbf\xbf"

struct store_settings {
	char *place; /* a folder for SQLite, or the URL of a ClickHouse server */
	char *cluster, *database, *ca_file;
	GStrv shards; /* the URLs of the cluster's servers, or NULL */
	guint64 timeout_ns;
};

/* Makes the schema, or migrates it. One of a later version is refused. */
Store *store_open(const struct store_settings *settings, GError **error);
void store_destroy(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_destroy)

/* Sets @value to NULL if there is no such record. */
gboolean store_get_record(Store *store, const char *kind, const char *key, GBytes **value, GError **error);
gboolean store_delete_record(Store *store, const char *kind, const char *key, GError **error);

gint64 store_now_ms(void);

struct store_batch *store_batch_create(enum store_tier tier, guint64 id, gint64 time_ms, guint32 duration_ms);
void store_batch_destroy(struct store_batch *batch);

/* Of guint64: the distinct stacks of @sums but 0. Each sum gets, in place of its stack, the place of that from 1. */
GArray *store_list_stacks(GArray *sums);

/* Replaces the handle in each of @sums with its stack's id. */
gboolean store_identify_sums(Store *store, GArray *sums, GError **error);

/* Sets the error for @count words that rows name and the store lacks, unless that is 0. */
gboolean store_check_missing(gsize count, GError **error);

/* For the stores themselves. */
GArray *store_records_create(void);
gboolean store_fail_too_many(GError **error);
Store *sqlite_store_open(const struct store_settings *settings, GError **error);
Store *clickhouse_store_open(const struct store_settings *settings, GError **error);
