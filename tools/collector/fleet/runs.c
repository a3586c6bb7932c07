// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/fleet/runs.h"

#include "lib/error.h"
#include "tools/collector/fleet/hosts.h"
#include "tools/server/control_json.h"

/* Each step reads the open runs. A wish to stop has a key of its own, so that no write of the run can undo it. */
#define KIND_OPEN   "fleet-open-run"
#define KIND_ALL    "fleet-run"
#define STOP_SUFFIX " stop"

#define MAX_OPEN_RUNS	64
#define MAX_QUEUE_SHOWN 1000
#define MAX_WHY_BYTES	512
#define KEPT_MS		MS_PER_WEEK
/* In the hosts' queues. */
#define MAX_WAIT_MS (300 * MS_PER_SECOND)

struct open_run {
	MessagePool *pool;
	Kstrobe__V1__FleetRun *run;
};

static void destroy_open_run(void *data)
{
	message_pool_destroy(((struct open_run *)data)->pool);
	g_free(data);
}

GHashTable *fleet_runs_create(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_open_run);
}

static Kstrobe__V1__FleetRun *unpack(GBytes *packed, MessagePool *pool)
{
	Kstrobe__V1__FleetRun *run = message_pool_unpack_bytes(pool, &kstrobe__v1__fleet_run__descriptor, packed, NULL);

	for (gsize i = 0; run && i < run->n_parts; i++)
		if (!run->parts[i]->progress)
			return NULL;
	return run && run->errand ? run : NULL;
}

static Kstrobe__V1__FleetRun *copy(const Kstrobe__V1__FleetRun *run, MessagePool *pool)
{
	g_autoptr(GBytes) packed = message_pack(&run->base);

	return unpack(packed, pool);
}

static gboolean has_ended(const Kstrobe__V1__FleetRun *run)
{
	for (gsize i = 0; i < run->n_parts; i++)
		if (run->parts[i]->progress->state < PROGRESS_STATE(DONE))
			return FALSE;
	return TRUE;
}

static gint64 deadline_of(const Kstrobe__V1__FleetRun *run)
{
	return run->created_ms + (gint64)(run->errand->duration_ns / NS_PER_MS) + MAX_WAIT_MS;
}

static void give_up(Kstrobe__V1__Progress *progress, const char *why)
{
	if (progress->state >= PROGRESS_STATE(DONE))
		return;
	progress->state = PROGRESS_STATE(LOST);
	progress->why = (char *)why;
}

static void take_progress(struct open_run *open, Kstrobe__V1__Progress *known, const Kstrobe__V1__Host *host)
{
	for (gsize i = 0; i < host->n_runs; i++) {
		const Kstrobe__V1__Progress *told = host->runs[i];
		g_autofree char *why = NULL;

		if (!g_str_equal(told->run, open->run->errand->id) || told->state < known->state ||
		    told->state > PROGRESS_STATE(REFUSED))
			continue;
		why = g_strndup(told->why, MAX_WHY_BYTES);
		if (!g_str_equal(why, known->why))
			known->why = message_pool_text(open->pool, why);
		known->state = told->state;
		known->samples = told->samples;
	}
}

static void follow_part(const Fleet *fleet, struct open_run *open, Kstrobe__V1__FleetRun__Part *part)
{
	const Kstrobe__V1__Poll *poll = hosts_find(fleet, part->host);
	gint64 now_ms = store_now_ms(), seen_ms = poll ? poll->seen_ms : 0;
	gboolean is_same = poll && g_str_equal(poll->host->instance, part->instance);

	if (part->progress->state >= PROGRESS_STATE(DONE))
		return;
	if (is_same)
		take_progress(open, part->progress, poll->host);
	if (part->progress->state == PROGRESS_STATE(RUNNING))
		part->began_ms = part->began_ms ?: seen_ms;

	if (is_same && poll->host->is_leaving)
		give_up(part->progress, "kstrobed has stopped");
	if (!is_same && seen_ms > open->run->created_ms)
		give_up(part->progress, "kstrobed has been restarted, or two hosts have this name");
	if (now_ms > MAX(MAX(seen_ms, open->run->created_ms), fleet->awake_ms) + fleet->timeout_ms)
		give_up(part->progress, "it has not been heard from for fleet.timeout");
	if (now_ms > MAX(deadline_of(open->run), fleet->awake_ms) + fleet->timeout_ms)
		give_up(part->progress, "it has not finished in time");
}

static void follow(const Fleet *fleet, struct open_run *open)
{
	open->run->errand->must_stop |= store_now_ms() > deadline_of(open->run);
	for (gsize i = 0; i < open->run->n_parts; i++)
		follow_part(fleet, open, open->run->parts[i]);
}

static int compare_to_part(const void *name, const void *part)
{
	return strcmp(name, (*(const Kstrobe__V1__FleetRun__Part *const *)part)->host);
}

void fleet_runs_add_orders(Fleet *fleet, const Kstrobe__V1__Host *host, Kstrobe__V1__Orders *orders, MessagePool *pool)
{
	GHashTableIter iterator;
	struct open_run *open;

	orders->runs = message_pool_array(pool, g_hash_table_size(fleet->runs), sizeof(void *));
	g_hash_table_iter_init(&iterator, fleet->runs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&open)) {
		Kstrobe__V1__FleetRun__Part **part =
			bsearch(host->name, open->run->parts, open->run->n_parts, sizeof(void *), compare_to_part);

		if (!part)
			continue;
		follow_part(fleet, open, *part);
		if ((*part)->progress->state < PROGRESS_STATE(DONE) && g_str_equal((*part)->instance, host->instance))
			orders->runs[orders->n_runs++] = open->run->errand;
	}
}

static void keep_open(Fleet *fleet, GHashTable *old, const struct store_record *record)
{
	struct open_run *open = NULL;

	if (g_str_has_suffix(record->key, STOP_SUFFIX)) {
		g_autofree char *id = g_strndup(record->key, strlen(record->key) - strlen(STOP_SUFFIX));

		/* Its key comes after the run's. */
		open = g_hash_table_lookup(fleet->runs, id);
		if (open)
			open->run->errand->must_stop = TRUE;
		return;
	}

	if (!g_hash_table_steal_extended(old, record->key, NULL, (void **)&open)) {
		open = g_new(struct open_run, 1);
		open->pool = message_pool_create();
		open->run = unpack(record->value, open->pool);
	}
	if (open->run)
		g_hash_table_replace(fleet->runs, open->run->errand->id, open);
	else
		destroy_open_run(open);
}

/* Returns copies of those that have ended. */
static GPtrArray *take_records(Fleet *fleet, const GArray *records, MessagePool *pool)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
	g_autoptr(GHashTable) old = fleet->runs;
	GPtrArray *ended = g_ptr_array_new();
	GHashTableIter iterator;
	struct open_run *open;

	fleet->runs = fleet_runs_create();
	for (guint i = 0; i < records->len; i++)
		keep_open(fleet, old, &g_array_index(records, struct store_record, i));

	g_hash_table_iter_init(&iterator, fleet->runs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&open)) {
		follow(fleet, open);
		if (has_ended(open->run))
			g_ptr_array_add(ended, copy(open->run, pool));
	}
	return ended;
}

gboolean fleet_runs_step(Fleet *fleet, GError **error)
{
	g_autoptr(GArray) records = fleet->store->get_records(fleet->store, KIND_OPEN, "", STORE_LAST_KEY, error);
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GPtrArray) ended = records ? take_records(fleet, records, pool) : NULL;

	for (guint i = 0; ended && i < ended->len; i++) {
		const Kstrobe__V1__FleetRun *run = ended->pdata[i];

		if (!fleet_put(fleet, KIND_ALL, run->errand->id, &run->base, run->created_ms + KEPT_MS, error) ||
		    !store_delete_record(fleet->store, KIND_OPEN, run->errand->id, error))
			return FALSE;
	}
	return ended != NULL;
}

static int compare_parts(const void *a, const void *b)
{
	return compare_to_part((*(const Kstrobe__V1__FleetRun__Part *const *)a)->host, b);
}

/* Those that take runs come first, and of these, those that have not missed their turn to be heard of. */
static int compare_promise(const void *a, const void *b, void *lately_ms)
{
	const Kstrobe__V1__Poll *one = *(const Kstrobe__V1__Poll *const *)a,
				*other = *(const Kstrobe__V1__Poll *const *)b;

	return !!other->host->takes_runs - !!one->host->takes_runs
		       ?: (other->seen_ms > *(gint64 *)lately_ms) - (one->seen_ms > *(gint64 *)lately_ms);
}

static gboolean pick_hosts(Fleet *fleet, Kstrobe__V1__FleetRun *run, MessagePool *pool, GError **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
	g_autoptr(GPtrArray) polls = hosts_list_live(fleet, run->errand->service);
	gint64 lately_ms = run->created_ms - fleet->timeout_ms / 3 - 2 * fleet->poll_ms;

	if (g_hash_table_size(fleet->runs) >= MAX_OPEN_RUNS)
		return http_fail(error, 429, "as many runs are going on as the limit of %d", MAX_OPEN_RUNS);
	if (!polls->len && *run->errand->service)
		return http_fail(error, 404, "no live host has the service '%s'; /v1/fleet/hosts lists theirs",
				 run->errand->service);
	if (!polls->len)
		return http_fail(error, 404, "no host is live; a daemon's config needs collector.url");

	for (guint i = 1; i < polls->len; i++) {
		guint other = g_random_int_range(0, (gint32)i + 1);
		void *poll = polls->pdata[i];

		polls->pdata[i] = polls->pdata[other];
		polls->pdata[other] = poll;
	}
	g_ptr_array_sort_with_data(polls, compare_promise, &lately_ms);

	run->parts = message_pool_array(pool, run->n_parts = MIN(polls->len, run->wanted_hosts), sizeof(void *));
	for (gsize i = 0; i < run->n_parts; i++) {
		const Kstrobe__V1__Host *host = ((const Kstrobe__V1__Poll *)polls->pdata[i])->host;

		run->parts[i] = message_pool_message(pool, &kstrobe__v1__fleet_run__part__descriptor);
		run->parts[i]->host = message_pool_text(pool, host->name);
		run->parts[i]->instance = message_pool_text(pool, host->instance);
		run->parts[i]->progress = message_pool_message(pool, &kstrobe__v1__progress__descriptor);
	}
	qsort(run->parts, run->n_parts, sizeof(void *), compare_parts);
	return TRUE;
}

/* Ids begin with this, so that they sort by time. */
static char *prefix_at(gint64 time_ms)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(MAX(time_ms, 0) / MS_PER_SECOND);

	return g_date_time_format(time, "run-%Y%m%d-%H%M%S");
}

static gboolean start_run(void *owner, Kstrobe__V1__Errand *errand, guint hosts, MessagePool *pool, GError **error)
{
	Fleet *fleet = owner;
	g_autoptr(GMutexLocker) stepping = g_mutex_locker_new(&fleet->step_lock);
	Kstrobe__V1__FleetRun run = KSTROBE__V1__FLEET_RUN__INIT;
	g_autofree char *prefix = prefix_at(run.created_ms = store_now_ms());
	g_autofree char *id = g_strdup_printf("%s-%08x", prefix, g_random_int());

	errand->id = message_pool_text(pool, id);
	run.errand = errand;
	run.wanted_hosts = hosts;
	return pick_hosts(fleet, &run, pool, error) &&
	       fleet_put(fleet, KIND_ALL, id, &run.base, run.created_ms + KEPT_MS, error) &&
	       fleet_put(fleet, KIND_OPEN, id, &run.base, deadline_of(&run) + fleet->timeout_ms + MS_PER_HOUR, error) &&
	       fleet_runs_step(fleet, error);
}

static Kstrobe__V1__FleetRun *find_open(Fleet *fleet, const char *id, MessagePool *pool)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
	struct open_run *open = g_hash_table_lookup(fleet->runs, id);

	if (open)
		follow(fleet, open);
	return open ? copy(open->run, pool) : NULL;
}

/* A record that has no end is that of a run's start. */
static Kstrobe__V1__FleetRun *read_record(Fleet *fleet, GBytes *packed, MessagePool *pool)
{
	Kstrobe__V1__FleetRun *run = unpack(packed, pool), *open;

	if (!run || has_ended(run))
		return run;
	open = find_open(fleet, run->errand->id, pool);
	for (gsize i = 0; !open && i < run->n_parts && store_now_ms() > deadline_of(run) + fleet->timeout_ms; i++)
		give_up(run->parts[i]->progress, "no collector has seen its end");
	return open ?: run;
}

static Kstrobe__V1__FleetRun *find_run(void *owner, const char *id, MessagePool *pool, GError **error)
{
	Fleet *fleet = owner;
	Kstrobe__V1__FleetRun *run = find_open(fleet, id, pool);
	g_autoptr(GBytes) packed = NULL;

	if (run)
		return run;
	if (g_str_is_ascii(id) && !store_get_record(fleet->store, KIND_ALL, id, &packed, error))
		return NULL;
	run = packed ? read_record(fleet, packed, pool) : NULL;
	if (!run)
		http_fail(error, 404, "there is no such run; they are kept for a week");
	return run;
}

static GPtrArray *list_runs(void *owner, gint64 since_ms, MessagePool *pool, GError **error)
{
	Fleet *fleet = owner;
	g_autofree char *first = prefix_at(since_ms);
	g_autoptr(GArray) records = fleet->store->get_records(fleet->store, KIND_ALL, first, STORE_LAST_KEY, error);
	GPtrArray *runs = records ? g_ptr_array_new() : NULL;

	for (guint i = 0; records && i < records->len; i++) {
		Kstrobe__V1__FleetRun *run =
			read_record(fleet, g_array_index(records, struct store_record, i).value, pool);

		if (run)
			g_ptr_array_add(runs, run);
	}
	return runs;
}

static gboolean cancel_run(void *owner, const char *id, GError **error)
{
	Fleet *fleet = owner;
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__FleetRun *run = find_run(fleet, id, pool, error);
	g_autoptr(GMutexLocker) stepping = NULL;
	g_autofree char *key = g_strconcat(id, STOP_SUFFIX, NULL);

	if (!run || has_ended(run))
		return run != NULL;
	stepping = g_mutex_locker_new(&fleet->step_lock);
	return fleet_put(fleet, KIND_OPEN, key, &run->errand->base, deadline_of(run) + fleet->timeout_ms, error) &&
	       fleet_runs_step(fleet, error);
}

Runner fleet_runs_runner(Fleet *fleet)
{
	return (Runner){ fleet, start_run, cancel_run, find_run, list_runs };
}

gboolean fleet_runs_serve_queue(Collector *collector, Request *request, GError **error G_GNUC_UNUSED)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->fleet->lock);
	json_t *queue = json_array();
	GHashTableIter iterator;
	struct open_run *open;
	gsize length = 0;

	g_hash_table_iter_init(&iterator, collector->fleet->runs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&open))
		for (gsize i = 0; i < open->run->n_parts; i++)
			if (open->run->parts[i]->progress->state < PROGRESS_STATE(DONE) && length++ < MAX_QUEUE_SHOWN)
				json_array_append_new(queue, control_json_queued_part(open->run, open->run->parts[i]));
	return request_reply_json(request, control_json_queue(queue, length));
}
