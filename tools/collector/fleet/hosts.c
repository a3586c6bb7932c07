// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/fleet/hosts.h"

#include <xxhash.h>

#include "lib/error.h"
#include "lib/quantity.h"
#include "tools/server/control_json.h"

#define KIND "fleet-journal"
/* Its keys begin with their time. A record is found if its write, and the clocks' difference, take less than this. */
#define JOURNAL_SLACK_MS  (5 * MS_PER_SECOND)
#define MAX_JOURNAL_BYTES (1U << 20)

#define MAX_HOSTS     250000
#define DEFAULT_LIMIT 1000

struct host {
	Kstrobe__V1__Poll *poll;
	guint64 gist;	     /* a hash of what is news when it changes */
	gint64 journaled_ms; /* when the poll came that the journal has */
};

struct hosts {
	GHashTable *all;  /* by name */
	GHashTable *news; /* the names of those that are due for the journal */
	gint64 last_seen_ms, first_seen_ms;

	/* The step's own. */
	char *writer;
	guint64 written;
	gint64 read_ms, swept_ms;
	GHashTable *known_keys; /* of the last read */
};

static GHashTable *create_set(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void destroy_host(void *data)
{
	kstrobe__v1__poll__free_unpacked(((struct host *)data)->poll, NULL);
	g_free(data);
}

Hosts *hosts_create(void)
{
	Hosts *hosts = g_new(Hosts, 1);

	*hosts = (Hosts){ .all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_host),
			  .news = create_set(),
			  .writer = g_uuid_string_random(),
			  .known_keys = create_set() };
	return hosts;
}

void hosts_destroy(Hosts *hosts)
{
	g_hash_table_unref(hosts->all);
	g_hash_table_unref(hosts->news);
	g_hash_table_unref(hosts->known_keys);
	g_free(hosts->writer);
	g_free(hosts);
}

static guint64 gist_of(const Kstrobe__V1__Poll *poll)
{
	g_autoptr(GBytes) packed = message_pack(&poll->host->base);
	guint64 gist = XXH3_64bits(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));

	for (gsize i = 0; i < poll->n_tallies; i++)
		gist = XXH3_64bits_withSeed(&poll->tallies[i]->plan, sizeof(poll->tallies[i]->plan), gist);
	return gist;
}

static gboolean has_name(const Kstrobe__V1__Poll *poll)
{
	return poll && poll->host && *poll->host->name && strlen(poll->host->name) <= MAX_HOST_BYTES &&
	       g_utf8_validate(poll->host->name, -1, NULL);
}

/* Takes @poll over. */
static struct host *keep(Fleet *fleet, Kstrobe__V1__Poll *poll)
{
	Hosts *hosts = fleet->hosts;
	struct host *host = g_hash_table_lookup(hosts->all, poll->host->name);

	if (host) {
		kstrobe__v1__poll__free_unpacked(host->poll, NULL);
	} else {
		host = g_new0(struct host, 1);
		g_hash_table_insert(hosts->all, g_strdup(poll->host->name), host);
	}
	host->poll = poll;

	if (poll->seen_ms > hosts->last_seen_ms + fleet->timeout_ms)
		hosts->first_seen_ms = store_now_ms();
	hosts->last_seen_ms = MAX(hosts->last_seen_ms, poll->seen_ms);
	return host;
}

static gboolean admit(const Fleet *fleet, const Kstrobe__V1__Poll *poll, GError **error)
{
	if (!has_name(poll))
		return error_usage(error, "the body must be a kstrobe.v1.Poll, with a host's name of 1 to %d bytes",
				   MAX_HOST_BYTES);
	return g_hash_table_size(fleet->hosts->all) < MAX_HOSTS || hosts_find(fleet, poll->host->name) ||
	       error_failed(error, "the collector knows as many hosts as its limit of %d", MAX_HOSTS);
}

const Kstrobe__V1__Poll *hosts_note(Fleet *fleet, const guint8 *data, gsize size, GError **error)
{
	Kstrobe__V1__Poll *poll = kstrobe__v1__poll__unpack(NULL, size, data);
	struct host *host;
	guint64 gist;

	if (!admit(fleet, poll, error)) {
		kstrobe__v1__poll__free_unpacked(poll, NULL);
		return NULL;
	}
	poll->seen_ms = store_now_ms();
	host = keep(fleet, poll);
	gist = gist_of(poll);
	if (gist != host->gist || poll->seen_ms >= host->journaled_ms + fleet->timeout_ms / 3)
		g_hash_table_add(fleet->hosts->news, g_strdup(poll->host->name));
	host->gist = gist;
	return poll;
}

/* Packs some of the news, and moves their names to @taken. NULL if there are none. */
static GBytes *take_news(Fleet *fleet, GPtrArray *taken)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
	g_autoptr(GPtrArray) polls = g_ptr_array_new();
	Kstrobe__V1__Journal journal = KSTROBE__V1__JOURNAL__INIT;
	GHashTableIter iterator;
	gsize bytes = 0;
	char *name;

	g_hash_table_iter_init(&iterator, fleet->hosts->news);
	while (bytes < MAX_JOURNAL_BYTES && g_hash_table_iter_next(&iterator, (void **)&name, NULL)) {
		struct host *host = g_hash_table_lookup(fleet->hosts->all, name);

		g_hash_table_iter_steal(&iterator);
		g_ptr_array_add(taken, name);
		if (!host)
			continue;
		host->journaled_ms = host->poll->seen_ms;
		bytes += kstrobe__v1__poll__get_packed_size(host->poll);
		g_ptr_array_add(polls, host->poll);
	}
	journal.polls = (Kstrobe__V1__Poll **)polls->pdata;
	journal.n_polls = polls->len;
	return polls->len ? message_pack(&journal.base) : NULL;
}

static char *key_at(gint64 time_ms, const char *writer, guint64 number)
{
	return g_strdup_printf("%015" G_GINT64_FORMAT " %s %" G_GUINT64_FORMAT, MAX(time_ms, 0), writer, number);
}

static gint64 journal_span_ms(const Fleet *fleet)
{
	return fleet->timeout_ms + 2 * JOURNAL_SLACK_MS;
}

static gboolean write_journal(Fleet *fleet, GError **error)
{
	for (;;) {
		g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GBytes) journal = take_news(fleet, taken);
		gint64 now_ms = store_now_ms();
		g_autofree char *key = key_at(now_ms, fleet->hosts->writer, fleet->hosts->written++);
		gboolean is_put = !journal || fleet->store->put_record(fleet->store, KIND, key, journal,
								       now_ms + journal_span_ms(fleet), error);

		if (!is_put || store_now_ms() > now_ms + JOURNAL_SLACK_MS / 2) {
			g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);

			for (guint i = 0; i < taken->len; i++)
				g_hash_table_add(fleet->hosts->news, g_strdup(taken->pdata[i]));
			return is_put;
		}
		if (!journal || g_bytes_get_size(journal) < MAX_JOURNAL_BYTES)
			return TRUE;
	}
}

static void take_journal(Fleet *fleet, GBytes *packed)
{
	Kstrobe__V1__Journal *journal =
		kstrobe__v1__journal__unpack(NULL, g_bytes_get_size(packed), g_bytes_get_data(packed, NULL));

	g_mutex_lock(&fleet->lock);
	for (gsize i = 0; journal && i < journal->n_polls; i++) {
		const Kstrobe__V1__Poll *poll = journal->polls[i], *known;
		struct host *host;

		if (!admit(fleet, poll, NULL))
			continue;
		known = hosts_find(fleet, poll->host->name);
		if (known && known->seen_ms > poll->seen_ms)
			continue;
		host = keep(fleet, g_steal_pointer(&journal->polls[i]));
		host->gist = gist_of(poll);
		host->journaled_ms = poll->seen_ms;
	}
	g_mutex_unlock(&fleet->lock);
	kstrobe__v1__journal__free_unpacked(journal, NULL);
}

static gboolean read_journal(Fleet *fleet, GError **error)
{
	Hosts *hosts = fleet->hosts;
	gint64 now_ms = store_now_ms();
	g_autofree char *first = key_at(MIN(hosts->read_ms, now_ms) - JOURNAL_SLACK_MS, "", 0);
	g_autoptr(GArray) records = fleet->store->get_records(fleet->store, KIND, first, STORE_LAST_KEY, error);
	g_autoptr(GHashTable) known_keys = NULL;

	if (!records)
		return FALSE;
	known_keys = hosts->known_keys;
	hosts->known_keys = create_set();
	hosts->read_ms = now_ms;
	for (guint i = 0; i < records->len; i++) {
		const struct store_record *record = &g_array_index(records, struct store_record, i);

		g_hash_table_add(hosts->known_keys, g_strdup(record->key));
		if (!g_hash_table_contains(known_keys, record->key) && !strstr(record->key, hosts->writer))
			take_journal(fleet, record->value);
	}
	return TRUE;
}

static gboolean is_forgotten(void *name G_GNUC_UNUSED, void *host, void *before_ms)
{
	return ((struct host *)host)->poll->seen_ms < *(gint64 *)before_ms;
}

static void sweep(Fleet *fleet)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
	gint64 now_ms = store_now_ms(), before_ms = now_ms - fleet->timeout_ms - MS_PER_HOUR;

	if (now_ms < fleet->hosts->swept_ms + fleet->timeout_ms)
		return;
	fleet->hosts->swept_ms = now_ms;
	g_hash_table_foreach_remove(fleet->hosts->all, is_forgotten, &before_ms);
}

gboolean hosts_step(Fleet *fleet, GError **error)
{
	sweep(fleet);
	return write_journal(fleet, error) && read_journal(fleet, error);
}

const Kstrobe__V1__Poll *hosts_find(const Fleet *fleet, const char *name)
{
	const struct host *host = g_hash_table_lookup(fleet->hosts->all, name);

	return host ? host->poll : NULL;
}

static gboolean is_live(const Fleet *fleet, const Kstrobe__V1__Poll *poll, gint64 now_ms)
{
	return !poll->host->is_leaving && poll->seen_ms > now_ms - fleet->timeout_ms;
}

static gboolean has_service(const Kstrobe__V1__Host *host, const char *service)
{
	for (gsize i = 0; i < host->n_services; i++)
		if (node_keys_equal(host->services[i], service))
			return TRUE;
	return !*service;
}

static GPtrArray *list(const Fleet *fleet, const char *service, gboolean only_live)
{
	GPtrArray *polls = g_ptr_array_new();
	gint64 now_ms = store_now_ms();
	GHashTableIter iterator;
	struct host *host;

	g_hash_table_iter_init(&iterator, fleet->hosts->all);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&host))
		if ((!only_live || is_live(fleet, host->poll, now_ms)) && has_service(host->poll->host, service))
			g_ptr_array_add(polls, host->poll);
	return polls;
}

GPtrArray *hosts_list_live(const Fleet *fleet, const char *service)
{
	return list(fleet, service, TRUE);
}

gint64 hosts_heard_for_ms(const Fleet *fleet)
{
	return store_now_ms() - MAX(fleet->hosts->first_seen_ms, fleet->awake_ms);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(const Kstrobe__V1__Poll *const *)a)->host->name,
		      (*(const Kstrobe__V1__Poll *const *)b)->host->name);
}

gboolean hosts_serve(Collector *collector, Request *request, GError **error)
{
	const char *after = request_parameter(request, "after") ?: "", *typed = request_parameter(request, "limit");
	gsize live = 0, refusing = 0, shown = 0;
	guint64 limit = DEFAULT_LIMIT;
	Fleet *fleet = collector->fleet;
	gint64 now_ms = store_now_ms();
	g_autoptr(GPtrArray) polls = NULL;
	g_autoptr(GString) page = g_string_new(NULL);

	if (typed && !quantity_parse_count("limit", typed, 10 * (guint64)DEFAULT_LIMIT, &limit, error))
		return FALSE;

	g_mutex_lock(&fleet->lock);
	polls = list(fleet, request_parameter(request, "service") ?: "", FALSE);
	g_ptr_array_sort(polls, compare_names);
	for (guint i = 0; i < polls->len; i++) {
		const Kstrobe__V1__Poll *poll = polls->pdata[i];
		gboolean lives = is_live(fleet, poll, now_ms);

		live += lives;
		refusing += lives && *poll->host->config_error;
		if (strcmp(poll->host->name, after) > 0 && shown++ < limit)
			control_json_add_host(page, poll, lives);
	}
	g_mutex_unlock(&fleet->lock);
	return request_reply(request, TYPE_JSON, control_json_hosts(page, polls->len, live, refusing));
}
