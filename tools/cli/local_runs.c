// SPDX-License-Identifier: GPL-2.0
/*
 * A run lasts as long as its connection to the daemon, which a thread of its own reads. The server's threads add runs,
 * read them and shut their sockets. One lock guards the list, and each run's record and socket.
 */
#include "tools/cli/local_runs.h"

#include <sys/socket.h>
#include <unistd.h>

#include "lib/error.h"
#include "tools/cli/control_client.h"
#include "tools/server/control_json.h"

#define MAX_KEPT 1000

struct local_runs {
	Runner runner;
	const char *socket;
	GMutex lock;
	GCond ended;
	GPtrArray *all; /* the oldest first */
	guint open;	/* the daemon's budgets bound it */
};

struct local_run {
	LocalRuns *runs;
	MessagePool *pool;
	Kstrobe__V1__FleetRun *record;
	Input *input; /* NULL once it has ended */
	int fd;
};

static void destroy_run(void *data)
{
	message_pool_destroy(((struct local_run *)data)->pool);
	g_free(data);
}

static Kstrobe__V1__FleetRun *copy(const Kstrobe__V1__FleetRun *record, MessagePool *pool)
{
	g_autoptr(GBytes) packed = message_pack(&record->base);

	return message_pool_unpack_bytes(pool, &kstrobe__v1__fleet_run__descriptor, packed, NULL);
}

static void set_state(struct local_run *run, Kstrobe__V1__Progress__State state, const char *why)
{
	Kstrobe__V1__Progress *progress = run->record->parts[0]->progress;

	progress->state = state;
	progress->why = message_pool_text(run->pool, why);
}

/* Returns whether more is to come. */
static gboolean take_response(struct local_run *run, const Kstrobe__V1__Response *response, const GError *error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->runs->lock);
	Kstrobe__V1__FleetRun__Part *part = run->record->parts[0];

	if (!response) {
		set_state(run, part->began_ms ? PROGRESS_STATE(LOST) : PROGRESS_STATE(REFUSED), error->message);
	} else if (response->kind_case == KSTROBE__V1__RESPONSE__KIND_WAITS) {
		set_state(run, PROGRESS_STATE(WAITING), response->waits);
	} else if (response->kind_case == KSTROBE__V1__RESPONSE__KIND_BEGUN) {
		set_state(run, PROGRESS_STATE(RUNNING), NULL);
		part->began_ms = g_get_real_time() / G_TIME_SPAN_MILLISECOND;
	} else if (response->kind_case == KSTROBE__V1__RESPONSE__KIND_FINISHED) {
		set_state(run, PROGRESS_STATE(DONE), response->finished->why);
		part->progress->samples = response->finished->batch_samples;
	}
	return part->progress->state < PROGRESS_STATE(DONE);
}

static void *follow(void *data)
{
	struct local_run *run = data;
	LocalRuns *runs = run->runs;

	for (gboolean goes_on = TRUE; goes_on;) {
		g_autoptr(MessagePool) pool = message_pool_create();
		g_autoptr(GError) error = NULL;
		const Kstrobe__V1__Response *response = control_client_read(run->input, pool, &error);

		goes_on = take_response(run, response, error);
	}

	g_mutex_lock(&runs->lock);
	g_clear_pointer(&run->input, input_destroy);
	runs->open--;
	g_cond_signal(&runs->ended);
	g_mutex_unlock(&runs->lock);
	return NULL;
}

static Input *ask(const char *socket, const Kstrobe__V1__Errand *errand, char *tag, int *fd, GError **error)
{
	Kstrobe__V1__RunRequest run = KSTROBE__V1__RUN_REQUEST__INIT;
	Kstrobe__V1__Request request = KSTROBE__V1__REQUEST__INIT;

	run.flags = errand->flags;
	run.n_flags = errand->n_flags;
	run.duration_ns = errand->duration_ns;
	run.service = errand->service;
	run.priority = errand->priority;
	run.tag = tag;
	request.kind_case = KSTROBE__V1__REQUEST__KIND_RUN;
	request.run = &run;
	return control_client_open(socket, &request, 0, fd, error);
}

static Kstrobe__V1__FleetRun *make_record(Kstrobe__V1__Errand *errand, guint hosts, char *host, MessagePool *pool)
{
	Kstrobe__V1__FleetRun__Part part = KSTROBE__V1__FLEET_RUN__PART__INIT, *parts = &part;
	Kstrobe__V1__Progress progress = KSTROBE__V1__PROGRESS__INIT;
	Kstrobe__V1__FleetRun record = KSTROBE__V1__FLEET_RUN__INIT;

	part.host = host;
	part.progress = &progress;
	record.errand = errand;
	record.created_ms = g_get_real_time() / G_TIME_SPAN_MILLISECOND;
	record.wanted_hosts = hosts;
	record.parts = &parts;
	record.n_parts = 1;
	return copy(&record, pool);
}

static void forget_oldest(LocalRuns *runs)
{
	for (guint i = 0; i < runs->all->len && runs->all->len > MAX_KEPT; i++)
		if (!((const struct local_run *)runs->all->pdata[i])->input)
			g_ptr_array_remove_index(runs->all, i);
}

static gboolean start_run(void *owner, Kstrobe__V1__Errand *errand, guint hosts, MessagePool *pool, GError **error)
{
	LocalRuns *runs = owner;
	const Kstrobe__V1__Status *status = control_client_status(runs->socket, pool, error);
	g_autofree char *tag = g_strdup_printf("%08x", g_random_int());
	g_autofree char *id = g_strdup_printf("uid-%u-%s", geteuid(), tag);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
	struct local_run *run;
	Input *input;
	int fd;

	if (!status)
		return FALSE;
	/* The name came with the tag, without which the run's samples could not be told from others. */
	if (!*status->host)
		return error_failed(error, "kstrobed %s is older than this kstrobe; restart it", status->version);
	input = ask(runs->socket, errand, tag, &fd, error);
	if (!input)
		return FALSE;

	errand->id = message_pool_text(pool, id);
	run = g_new(struct local_run, 1);
	*run = (struct local_run){ .runs = runs, .pool = message_pool_create(), .input = input, .fd = fd };
	run->record = make_record(errand, hosts, status->host, run->pool);
	g_ptr_array_add(runs->all, run);
	runs->open++;
	forget_oldest(runs);
	g_thread_unref(g_thread_new("kstrobe-run", follow, run));
	return TRUE;
}

static struct local_run *find(const LocalRuns *runs, const char *id, GError **error)
{
	for (guint i = 0; i < runs->all->len; i++)
		if (g_str_equal(((const struct local_run *)runs->all->pdata[i])->record->errand->id, id))
			return runs->all->pdata[i];
	http_fail(error, 404, "there is no such run; `kstrobe web` knows the last %d that it has started itself",
		  MAX_KEPT);
	return NULL;
}

static gboolean cancel_run(void *owner, const char *id, GError **error)
{
	LocalRuns *runs = owner;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
	const struct local_run *run = find(runs, id, error);

	if (run && run->input) {
		run->record->errand->must_stop = TRUE;
		shutdown(run->fd, SHUT_WR);
	}
	return run != NULL;
}

static Kstrobe__V1__FleetRun *find_run(void *owner, const char *id, MessagePool *pool, GError **error)
{
	LocalRuns *runs = owner;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
	const struct local_run *run = find(runs, id, error);

	return run ? copy(run->record, pool) : NULL;
}

static GPtrArray *list_runs(void *owner, gint64 since_ms, MessagePool *pool, GError **error G_GNUC_UNUSED)
{
	LocalRuns *runs = owner;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
	GPtrArray *records = g_ptr_array_new();

	for (guint i = 0; i < runs->all->len; i++) {
		const struct local_run *run = runs->all->pdata[i];

		if (run->record->created_ms >= since_ms)
			g_ptr_array_add(records, copy(run->record, pool));
	}
	return records;
}

LocalRuns *local_runs_create(const char *socket)
{
	LocalRuns *runs = g_new(LocalRuns, 1);

	*runs = (LocalRuns){ .runner = { runs, start_run, cancel_run, find_run, list_runs },
			     .socket = socket,
			     .all = g_ptr_array_new_with_free_func(destroy_run) };
	g_mutex_init(&runs->lock);
	g_cond_init(&runs->ended);
	return runs;
}

const Runner *local_runs_runner(const LocalRuns *runs)
{
	return &runs->runner;
}

void local_runs_destroy(LocalRuns *runs)
{
	g_mutex_lock(&runs->lock);
	for (guint i = 0; i < runs->all->len; i++) {
		const struct local_run *run = runs->all->pdata[i];

		if (run->input)
			shutdown(run->fd, SHUT_RDWR);
	}
	while (runs->open)
		g_cond_wait(&runs->ended, &runs->lock);
	g_mutex_unlock(&runs->lock);

	g_ptr_array_unref(runs->all);
	g_cond_clear(&runs->ended);
	g_mutex_clear(&runs->lock);
	g_free(runs);
}
