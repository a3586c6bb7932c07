// SPDX-License-Identifier: GPL-2.0
/*
 * A new file is announced in a short-lived record, keyed by time, so one read tells which cached builds are stale.
 * Other facts, and news that was missed, arrive when a cached build grows old. The lock is never held during I/O.
 */
#include "tools/collector/symbols/builds.h"

#define RECORD_NEWS "symbol_news"

/* Past this many, all are dropped. */
#define MAX_CACHED    65536
#define MAX_AGE_MS    (300 * MS_PER_SECOND)
#define NEWS_PAUSE_MS MS_PER_SECOND
/* News is read again for this long, since writes take time and clocks differ. */
#define NEWS_OVERLAP_MS (30 * MS_PER_SECOND)
#define TIME_KEY	"%015" G_GINT64_FORMAT

struct cached_build {
	Build *build;
	gint64 read_ms;
};

struct builds {
	Store *store;

	GMutex lock;	   /* guards the rest */
	GHashTable *cache; /* by key */
	guint64 changes;   /* a build that was read during one is not cached */
	GHashTable *news;  /* the keys of the last reading */
	gint64 news_ms;	   /* when that began */
	gint64 next_news_ms;
};

static void destroy_cached(void *data)
{
	build_unref(((struct cached_build *)data)->build);
	g_free(data);
}

static GHashTable *create_set(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

Builds *builds_create(Store *store)
{
	Builds *builds = g_new(Builds, 1);

	*builds = (Builds){ .store = store,
			    .cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_cached),
			    .news = create_set(),
			    .news_ms = store_now_ms() };
	g_mutex_init(&builds->lock);
	return builds;
}

void builds_destroy(Builds *builds)
{
	g_hash_table_unref(builds->cache);
	g_hash_table_unref(builds->news);
	g_mutex_clear(&builds->lock);
	g_free(builds);
}

static gint64 steady_ms(void)
{
	return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}

/* With the lock held. */
static void forget(Builds *builds, const char *key)
{
	g_hash_table_remove(builds->cache, key);
	builds->changes++;
}

/* The first key to read, or NULL if it is too soon. */
static char *begin_news(Builds *builds)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builds->lock);

	if (steady_ms() < builds->next_news_ms)
		return NULL;
	builds->next_news_ms = steady_ms() + NEWS_PAUSE_MS;
	return g_strdup_printf(TIME_KEY, builds->news_ms - NEWS_OVERLAP_MS);
}

static gboolean follow_news(Builds *builds, GError **error)
{
	gint64 begun_ms = store_now_ms();
	g_autofree char *first = begin_news(builds);
	g_autoptr(GArray) records =
		first ? builds->store->get_records(builds->store, RECORD_NEWS, first, STORE_LAST_KEY, error) : NULL;
	g_autoptr(GMutexLocker) locker = NULL;
	g_autoptr(GHashTable) old = NULL;

	if (!records)
		return !first;

	locker = g_mutex_locker_new(&builds->lock);
	old = builds->news;
	builds->news = create_set();
	builds->news_ms = begun_ms;
	for (guint i = 0; i < records->len; i++) {
		const char *key = g_array_index(records, struct store_record, i).key;

		if (!g_hash_table_contains(old, key) && strchr(key, '/'))
			forget(builds, strchr(key, '/') + 1);
		g_hash_table_add(builds->news, g_strdup(key));
	}
	return TRUE;
}

Build *builds_read(Builds *builds, const struct identity *identity, GError **error)
{
	g_autofree char *key = build_key(identity);
	g_autofree char *first = g_strconcat(key, "/", NULL), *last = g_strconcat(first, STORE_LAST_KEY, NULL);
	g_autoptr(GArray) records = builds->store->get_records(builds->store, RECORD_BUILD, first, last, error);

	return records ? build_from_records(records, &(guint){ 0 }) : NULL;
}

static Build *recall(Builds *builds, const char *key, guint64 *changes)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builds->lock);
	const struct cached_build *cached = g_hash_table_lookup(builds->cache, key);

	*changes = builds->changes;
	return cached && steady_ms() - cached->read_ms < MAX_AGE_MS ? build_ref(cached->build) : NULL;
}

static void remember(Builds *builds, const char *key, Build *build, guint64 changes)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builds->lock);

	if (changes != builds->changes)
		return;
	if (g_hash_table_size(builds->cache) >= MAX_CACHED)
		g_hash_table_remove_all(builds->cache);
	g_hash_table_insert(
		builds->cache, g_strdup(key),
		g_memdup2(&(struct cached_build){ build_ref(build), steady_ms() }, sizeof(struct cached_build)));
}

Build *builds_get(Builds *builds, const struct identity *identity, GError **error)
{
	g_autofree char *key = build_key(identity);
	guint64 changes;
	Build *build;

	if (!follow_news(builds, error))
		return NULL;
	build = recall(builds, key, &changes);
	if (build)
		return build;

	build = builds_read(builds, identity, error);
	if (build)
		remember(builds, key, build, changes);
	return build;
}

GPtrArray *builds_read_all(Builds *builds, GError **error)
{
	g_autoptr(GArray) records = builds->store->get_records(builds->store, RECORD_BUILD, "", STORE_LAST_KEY, error);
	GPtrArray *all = records ? g_ptr_array_new_with_free_func((GDestroyNotify)build_unref) : NULL;

	for (guint at = 0; records && at < records->len;)
		g_ptr_array_add(all, build_from_records(records, &at));
	return all;
}

/* Takes @fact over. */
static gboolean put_fact(Builds *builds, const struct identity *identity, const char *what, json_t *fact,
			 gint64 expires_ms, GError **error)
{
	g_autofree char *build = build_key(identity), *key = g_strconcat(build, what, identity->file_id, NULL);
	char *text = json_dumps(fact, JSON_COMPACT);
	g_autoptr(GBytes) value = g_bytes_new_take(text, strlen(text));
	gboolean is_put = builds->store->put_record(builds->store, RECORD_BUILD, key, value, expires_ms, error);

	json_decref(fact);
	g_mutex_lock(&builds->lock);
	forget(builds, build);
	g_mutex_unlock(&builds->lock);
	return is_put;
}

static gboolean announce(Builds *builds, const struct identity *identity, GError **error)
{
	g_autofree char *build = build_key(identity);
	g_autofree char *key = g_strdup_printf(TIME_KEY "-%08x/%s", store_now_ms(), g_random_int(), build);
	g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);

	return builds->store->put_record(builds->store, RECORD_NEWS, key, nothing,
					 store_now_ms() + MAX_AGE_MS + NEWS_OVERLAP_MS, error);
}

gboolean builds_put_file(Builds *builds, const struct stored_file *file, GError **error)
{
	return put_fact(builds, &file->identity, FACT_FILE, stored_file_to_json(file), 0, error) &&
	       announce(builds, &file->identity, error);
}

gboolean builds_put_sighting(Builds *builds, const struct sighting *sighting, gint64 expires_ms, GError **error)
{
	return put_fact(builds, &sighting->identity, FACT_SIGHTING, sighting_to_json(sighting), expires_ms, error);
}

gboolean builds_put_fetch(Builds *builds, const struct identity *identity, gint64 expires_ms, GError **error)
{
	return put_fact(builds, identity, FACT_FETCH, json_pack("{ss}", "build_id", identity->build_id), expires_ms,
			error);
}
