// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/spool.h"

#include <glib/gstdio.h>

#include "daemon/capture/clock.h"
#include "lib/batch.h"
#include "lib/error.h"
#include "lib/read/files.h"

/* Behind this many, a batch waits on the disk alone. */
#define JOBS_IN_MEMORY 4
/* Behind this many, the oldest is dropped if it is not on the disk, or those there take a quarter of the spool. */
#define JOBS_ALWAYS_KEPT 16
#define TRIM_INTERVAL_US (60 * G_USEC_PER_SEC)

/* One with neither a batch nor a path marks an end. */
struct job {
	void *owner;
	Profile *batch;
	char *path;
	gsize bytes;
};

struct spool {
	char *path, *pending;
	Spool *inner;
	struct spool_handlers handlers;
	BatchFolder *folder; /* the thread's */
	GThread *thread;

	GMutex lock; /* guards all below */
	GCond has_news;
	GQueue jobs;
	struct spool_limits limits;
	struct allowance allowance;
	struct sink_figures of_folder;
	guint64 over_rate, dropped, pending_files, pending_bytes;
	gboolean is_closing;
};

static gboolean may_write(Spool *spool, GBytes *frame)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);

	return allowance_take(&spool->allowance, g_bytes_get_size(frame), spool->limits.bytes_per_second,
			      clock_now_ns());
}

/* With the lock held. */
static void push_job(Spool *spool, struct job job)
{
	spool->pending_files += job.path != NULL;
	spool->pending_bytes += job.bytes;
	g_queue_push_tail(&spool->jobs, g_memdup2(&job, sizeof(job)));
	g_cond_signal(&spool->has_news);
}

/* Likewise. */
static void destroy_job(Spool *spool, struct job *job)
{
	if (job->path)
		g_unlink(job->path);
	spool->pending_files -= job->path != NULL;
	spool->pending_bytes -= job->bytes;
	g_clear_pointer(&job->batch, profile_destroy);
	g_free(job->path);
	g_free(job);
}

static struct folder_limits folder_limits(Spool *spool)
{
	guint64 others = spool->inner ? spool_figures(spool->inner).stored_bytes : 0;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
	struct folder_limits limits = spool->limits.folder;

	limits.max_bytes -= MIN(others + spool->pending_bytes, limits.max_bytes / 2);
	return limits;
}

static void store(Spool *spool, GBytes *frame)
{
	struct batch_place place;

	if (batch_folder_write(spool->folder, frame, folder_limits(spool), &place))
		spool->handlers.stored(spool->handlers.data, spool->path, &place);
	batch_folder_trim(spool->folder, folder_limits(spool));
}

static void serve(Spool *spool, struct job *job)
{
	g_autoptr(GBytes) encoded = NULL, frame = NULL;
	g_autoptr(GError) error = NULL;

	if (job->path && !job->batch)
		job->batch = read_files((const char *const[]){ job->path, NULL }, &error);
	if (error) {
		notice("a raw batch is lost: %s", error->message);
		__atomic_add_fetch(&spool->dropped, 1, __ATOMIC_RELAXED);
		return;
	}

	if (job->batch) {
		spool->handlers.name(spool->handlers.data, job->owner, job->batch);
		encoded = batch_encode(job->batch);
		frame = batch_compress(encoded);
	}
	if (frame && may_write(spool, frame))
		store(spool, frame);
	else if (frame && __atomic_add_fetch(&spool->over_rate, 1, __ATOMIC_RELAXED) == 1)
		notice("batches come faster than spool.write-rate, so some are not stored; `kstrobe status` counts "
		       "them");
	spool->handlers.deliver(spool->handlers.data, job->owner, job->batch, encoded);
}

static void *work(void *data)
{
	Spool *spool = data;

	g_mutex_lock(&spool->lock);
	while (spool->jobs.length || !spool->is_closing) {
		gint64 patience_us = (gint64)MIN(TRIM_INTERVAL_US, spool->limits.folder.max_age_ns / NS_PER_US / 2);
		struct job *job;

		if (!spool->jobs.length)
			g_cond_wait_until(&spool->has_news, &spool->lock, g_get_monotonic_time() + patience_us);
		job = g_queue_pop_head(&spool->jobs);
		g_mutex_unlock(&spool->lock);

		if (job)
			serve(spool, job);
		batch_folder_trim(spool->folder, folder_limits(spool));

		g_mutex_lock(&spool->lock);
		spool->of_folder = batch_folder_figures(spool->folder);
		if (job)
			destroy_job(spool, job);
	}
	g_mutex_unlock(&spool->lock);
	return NULL;
}

static int compare_jobs(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return strcmp(((const struct job *)a)->path, ((const struct job *)b)->path);
}

/* A file of another name was still being written. */
static gboolean adopt_pending(Spool *spool, GError **error)
{
	g_autoptr(GDir) listing = NULL;

	if (g_mkdir_with_parents(spool->pending, 0700))
		return error_errno(error, "cannot make the folder %s", spool->pending);
	listing = g_dir_open(spool->pending, 0, error);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(spool->pending, name, NULL);

		if (g_str_has_suffix(name, BATCH_FILE_SUFFIX))
			push_job(spool, (struct job){ .path = g_steal_pointer(&path) });
		else if (strstr(name, BATCH_FILE_SUFFIX "."))
			g_unlink(path);
	}
	g_queue_sort(&spool->jobs, compare_jobs, NULL);
	return listing != NULL;
}

Spool *spool_create(const char *path, struct spool_limits limits, Spool *inner, struct spool_handlers handlers,
		    GError **error)
{
	Spool *spool = g_new(Spool, 1);

	*spool = (Spool){ .path = g_strdup(path),
			  .pending = g_build_filename(path, SPOOL_PENDING, NULL),
			  .inner = inner,
			  .handlers = handlers,
			  .folder = batch_folder_create(path, error),
			  .limits = limits };
	g_mutex_init(&spool->lock);
	g_cond_init(&spool->has_news);
	if (!spool->folder || !adopt_pending(spool, error)) {
		spool_destroy(spool);
		return NULL;
	}
	spool->of_folder = batch_folder_figures(spool->folder);
	spool->thread = g_thread_new("kstrobe-spool", work, spool);
	return spool;
}

void spool_destroy(Spool *spool)
{
	g_mutex_lock(&spool->lock);
	spool->is_closing = TRUE;
	g_cond_signal(&spool->has_news);
	g_mutex_unlock(&spool->lock);

	g_clear_pointer(&spool->thread, g_thread_join);
	g_clear_pointer(&spool->folder, batch_folder_destroy);
	g_cond_clear(&spool->has_news);
	g_mutex_clear(&spool->lock);
	g_free(spool->pending);
	g_free(spool->path);
	g_free(spool);
}

void spool_set_limits(Spool *spool, struct spool_limits limits)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);

	spool->limits = limits;
	g_cond_signal(&spool->has_news);
}

/* If that fails, the batch waits in memory, and its named form makes room or is counted. */
static void write_raw(Spool *spool, struct job *job)
{
	g_autoptr(GBytes) encoded = batch_encode(job->batch), frame = batch_compress(encoded);
	g_autofree char *path = g_strdup_printf("%s/%019" G_GINT64_FORMAT "-%08x" BATCH_FILE_SUFFIX, spool->pending,
						job->batch->start_unix_ns, g_random_int());
	gsize size;
	const char *bytes = g_bytes_get_data(frame, &size);

	if (may_write(spool, frame) &&
	    g_file_set_contents_full(path, bytes, (gssize)size,
				     G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, NULL)) {
		job->path = g_steal_pointer(&path);
		job->bytes = size;
	}
}

/* With the lock held. */
static void drop_backlog(Spool *spool)
{
	for (GList *link = spool->jobs.head, *next; link && spool->jobs.length > JOBS_ALWAYS_KEPT; link = next) {
		struct job *job = link->data;

		next = link->next;
		if (job->path ? spool->pending_bytes <= spool->limits.folder.max_bytes / 4 : !job->batch)
			continue;
		g_queue_delete_link(&spool->jobs, link);
		destroy_job(spool, job);
		__atomic_add_fetch(&spool->dropped, 1, __ATOMIC_RELAXED);
	}
}

void spool_add(Spool *spool, Profile *batch, void *owner)
{
	struct job job = { .owner = owner, .batch = batch };

	write_raw(spool, &job);
	g_mutex_lock(&spool->lock);
	if (job.path && spool->jobs.length >= JOBS_IN_MEMORY)
		g_clear_pointer(&job.batch, profile_destroy);
	push_job(spool, job);
	drop_backlog(spool);
	g_mutex_unlock(&spool->lock);
}

void spool_mark_end(Spool *spool, void *owner)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);

	push_job(spool, (struct job){ .owner = owner });
}

struct sink_figures spool_figures(Spool *spool)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
	struct sink_figures figures = spool->of_folder;

	figures.over_rate = __atomic_load_n(&spool->over_rate, __ATOMIC_RELAXED);
	figures.failed += __atomic_load_n(&spool->dropped, __ATOMIC_RELAXED);
	figures.pending = spool->pending_files;
	figures.stored_bytes += spool->pending_bytes;
	return figures;
}
