// SPDX-License-Identifier: GPL-2.0
/*
 * Files pass through two lanes, each a thread with an indexer. The quick lane reads the symbol tables of every file.
 * The slow one then reads large DWARF and asks debuginfod, so no file's names wait for another's lines.
 *
 * One lock guards the symbolizer, its lanes' queues and its known files, and is never held during I/O. A busy file
 * belongs to a lane, which alone touches what is held of it, and is not forgotten. The threads are never joined, since
 * a file system may hang; each holds a reference to the memory.
 */
#include "daemon/symbolize/symbolizer.h"

#include <sys/resource.h>

#include "daemon/symbolize/index_maker.h"
#include "daemon/symbolize/naming.h"

#define MAX_FILES 4096
#define MAX_BYTES ((gsize)1 << 30) /* of indexes, which take memory only while they are read */
#define MAX_BUSY  2048		   /* and at most a third of the descriptors that we may have */

/* How long names wait for a file, from when it was queued. */
#define DEADLINE_US (60 * G_TIME_SPAN_SECOND)
#define REST_US	    G_TIME_SPAN_SECOND
/* How often debug data that was missing is looked for again. */
#define RECHECK_US (10 * G_TIME_SPAN_MINUTE)

struct known_file {
	struct identity identity;
	SymbolIndex *index;
	char *problem;
	HeldFile *held;
	gboolean is_busy;
	gboolean has_failed; /* in the slow lane, and would again */
	gint64 queued_us, recheck_us;
	GList use; /* in the symbolizer's queue */
};

struct lane {
	Symbolizer *symbolizer;
	void (*serve)(Symbolizer *symbolizer, IndexMaker *maker, struct known_file *file);
	GQueue files;
	GCond has_work;
	gboolean is_started, is_working;
};

struct symbolizer {
	GMutex lock;
	guint users;
	GHashTable *files; /* by file id */
	GQueue uses;	   /* the latest first */
	gsize bytes;
	guint busy, max_busy;
	gboolean has_overflowed;
	GCond finished;
	struct lane quick, slow;
	RemoteFiles *remote;
};

static void destroy_file(void *data)
{
	struct known_file *file = data;

	g_clear_pointer(&file->index, symbol_index_unref);
	g_clear_pointer(&file->held, held_file_destroy);
	g_free(file->problem);
	g_free(file);
}

static void clear_symbolizer(void *data)
{
	Symbolizer *symbolizer = data;

	g_queue_clear(&symbolizer->quick.files);
	g_queue_clear(&symbolizer->slow.files);
	g_hash_table_unref(symbolizer->files);
	g_clear_pointer(&symbolizer->remote, remote_files_unref);
	g_cond_clear(&symbolizer->quick.has_work);
	g_cond_clear(&symbolizer->slow.has_work);
	g_cond_clear(&symbolizer->finished);
	g_mutex_clear(&symbolizer->lock);
}

/* NULL once nobody uses the symbolizer, or if nothing has come by @deadline_us. */
static struct known_file *await_work(struct lane *lane, gint64 deadline_us)
{
	Symbolizer *symbolizer = lane->symbolizer;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);

	lane->is_working = FALSE;
	while (symbolizer->users && !lane->files.length &&
	       g_cond_wait_until(&lane->has_work, &symbolizer->lock, deadline_us))
		continue;
	lane->is_started = lane->is_working = symbolizer->users && lane->files.length;
	return lane->is_working ? g_queue_pop_head(&lane->files) : NULL;
}

/* An idle lane has neither a thread nor a process. */
static void *run_lane(void *data)
{
	struct lane *lane = data;
	IndexMaker *maker = index_maker_create(NULL);

	for (struct known_file *file; (file = await_work(lane, g_get_monotonic_time() + REST_US));)
		lane->serve(lane->symbolizer, maker, file);
	index_maker_destroy(maker);
	g_atomic_rc_box_release_full(lane->symbolizer, clear_symbolizer);
	return NULL;
}

/* One that keeps its file system busy goes first. */
static void enqueue(struct lane *lane, struct known_file *file)
{
	if (!file->is_busy) {
		file->is_busy = TRUE;
		file->queued_us = g_get_monotonic_time();
		lane->symbolizer->busy++;
	}
	if (file->held->fd >= 0 && !file->held->is_copy)
		g_queue_push_head(&lane->files, file);
	else
		g_queue_push_tail(&lane->files, file);

	g_cond_signal(&lane->has_work);
	if (!lane->is_started) {
		lane->is_started = TRUE;
		g_atomic_rc_box_acquire(lane->symbolizer);
		g_thread_unref(g_thread_new("kstrobe-symbols", run_lane, lane));
	}
}

static gsize bytes_of(const struct known_file *file)
{
	return file->index ? g_bytes_get_size(symbol_index_bytes(file->index)) : 0;
}

static void forget_old_files(Symbolizer *symbolizer)
{
	GList *use = symbolizer->uses.tail;

	while (use && (symbolizer->uses.length > MAX_FILES || symbolizer->bytes > MAX_BYTES)) {
		struct known_file *file = use->data;

		use = use->prev;
		if (file->is_busy)
			continue;
		symbolizer->bytes -= bytes_of(file);
		g_queue_unlink(&symbolizer->uses, &file->use);
		g_hash_table_remove(symbolizer->files, file->identity.file_id);
	}
}

/* Takes both over. Without a new index, the file keeps the one it has. */
static void publish(Symbolizer *symbolizer, struct known_file *file, SymbolIndex *index, char *problem)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);

	g_free(file->problem);
	file->problem = problem;
	if (!index)
		return;
	symbolizer->bytes -= bytes_of(file);
	g_clear_pointer(&file->index, symbol_index_unref);
	file->index = index;
	symbolizer->bytes += bytes_of(file);
	forget_old_files(symbolizer);
}

/* With @recheck_us, it is to be added again that much later, if it is still in use and lacks debug data. */
static void finish(Symbolizer *symbolizer, struct known_file *file, gint64 recheck_us)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);
	gboolean is_final = file->has_failed || (file->index && symbol_index_header(file->index)->flags & INDEX_WHOLE);

	file->recheck_us = is_final ? G_MAXINT64 : g_get_monotonic_time() + recheck_us;
	file->is_busy = FALSE;
	symbolizer->busy--;
	g_cond_broadcast(&symbolizer->finished);
}

static void serve_slowly(Symbolizer *symbolizer, IndexMaker *maker, struct known_file *file)
{
	gboolean is_there = file->held->fd >= 0 || held_file_park(file->held);
	char *problem = NULL;
	SymbolIndex *index = index_maker_full(maker, file->held, &problem);

	file->has_failed = !index && is_there;
	g_clear_pointer(&file->held, held_file_destroy);
	publish(symbolizer, file, index, problem);
	finish(symbolizer, file, is_there ? RECHECK_US : 0);
}

/* A file may wait long for the slow lane, and should not keep its file system busy meanwhile. */
static void pass_on(Symbolizer *symbolizer, struct known_file *file)
{
	gboolean must_wait;

	g_mutex_lock(&symbolizer->lock);
	must_wait = symbolizer->slow.is_working || symbolizer->slow.files.length;
	g_mutex_unlock(&symbolizer->lock);

	if (must_wait && !held_file_copy(file->held))
		held_file_park(file->held);

	g_mutex_lock(&symbolizer->lock);
	enqueue(&symbolizer->slow, file);
	g_mutex_unlock(&symbolizer->lock);
}

static void serve_quickly(Symbolizer *symbolizer, IndexMaker *maker, struct known_file *file)
{
	char *problem = NULL;
	SymbolIndex *index = index_maker_quick(maker, file->held, &problem);
	guint32 flags = index ? symbol_index_header(index)->flags : 0;

	publish(symbolizer, file, index, problem);
	if (flags & INDEX_POSTPONED) {
		pass_on(symbolizer, file);
		return;
	}
	g_clear_pointer(&file->held, held_file_destroy);
	finish(symbolizer, file, RECHECK_US);
}

Symbolizer *symbolizer_create(void)
{
	Symbolizer *symbolizer = g_atomic_rc_box_new0(Symbolizer);
	struct rlimit descriptors = {};

	getrlimit(RLIMIT_NOFILE, &descriptors);
	symbolizer->max_busy = MIN(MAX_BUSY, descriptors.rlim_cur / 3);
	symbolizer->users = 1;
	symbolizer->files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_file);
	symbolizer->quick = (struct lane){ .symbolizer = symbolizer, .serve = serve_quickly };
	symbolizer->slow = (struct lane){ .symbolizer = symbolizer, .serve = serve_slowly };
	g_mutex_init(&symbolizer->lock);
	g_cond_init(&symbolizer->finished);
	g_cond_init(&symbolizer->quick.has_work);
	g_cond_init(&symbolizer->slow.has_work);
	return symbolizer;
}

Symbolizer *symbolizer_ref(Symbolizer *symbolizer)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);

	symbolizer->users++;
	return g_atomic_rc_box_acquire(symbolizer);
}

void symbolizer_unref(Symbolizer *symbolizer)
{
	g_mutex_lock(&symbolizer->lock);
	symbolizer->users--;
	g_cond_signal(&symbolizer->quick.has_work);
	g_cond_signal(&symbolizer->slow.has_work);
	g_mutex_unlock(&symbolizer->lock);
	g_atomic_rc_box_release_full(symbolizer, clear_symbolizer);
}

void symbolizer_divert(Symbolizer *symbolizer, RemoteFiles *remote)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);

	g_clear_pointer(&symbolizer->remote, remote_files_unref);
	symbolizer->remote = remote ? remote_files_ref(remote) : NULL;
}

static RemoteFiles *diversion(Symbolizer *symbolizer)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);

	return symbolizer->remote ? remote_files_ref(symbolizer->remote) : NULL;
}

static struct known_file *use_file(Symbolizer *symbolizer, const char *file_id)
{
	struct known_file *file = g_hash_table_lookup(symbolizer->files, file_id);

	if (file) {
		g_queue_unlink(&symbolizer->uses, &file->use);
		g_queue_push_head_link(&symbolizer->uses, &file->use);
	}
	return file;
}

static gboolean is_up_to_date(const struct known_file *file)
{
	return file && (file->is_busy || g_get_monotonic_time() < file->recheck_us);
}

gboolean symbolizer_keep_file(Symbolizer *symbolizer, const struct identity *identity)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);

	return symbolizer->remote ? remote_files_keep(symbolizer->remote, identity)
				  : is_up_to_date(use_file(symbolizer, identity->file_id));
}

static HeldFile *hold(const struct identity *identity, int fd, const pid_t *tasks, gsize count)
{
	HeldFile *held = held_file_create(identity, fd);

	for (gsize i = 0; held && i < count && !held_file_add_root(held, tasks[i]); i++)
		continue;
	return held;
}

static void queue_file(Symbolizer *symbolizer, const struct identity *identity, int fd, const pid_t *tasks, gsize count)
{
	g_autoptr(HeldFile) held = symbolizer_keep_file(symbolizer, identity) ? NULL : hold(identity, fd, tasks, count);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);
	struct known_file *file = use_file(symbolizer, identity->file_id);

	if (is_up_to_date(file))
		return;
	if (!held || symbolizer->busy >= symbolizer->max_busy) {
		symbolizer->has_overflowed = TRUE;
		return;
	}

	if (!file) {
		file = g_new(struct known_file, 1);
		*file = (struct known_file){ .identity = *identity, .use.data = file };
		g_hash_table_insert(symbolizer->files, file->identity.file_id, file);
		g_queue_push_head_link(&symbolizer->uses, &file->use);
	}
	g_clear_pointer(&file->held, held_file_destroy);
	file->held = g_steal_pointer(&held);
	enqueue(&symbolizer->quick, file);
	forget_old_files(symbolizer);
}

void symbolizer_add_file(Symbolizer *symbolizer, const struct identity *identity, int fd, const pid_t *tasks,
			 gsize count)
{
	g_autoptr(RemoteFiles) remote = diversion(symbolizer);

	if (remote)
		remote_files_add(remote, identity, fd);
	else
		queue_file(symbolizer, identity, fd, tasks, count);
}

static struct known_file *await_file(Symbolizer *symbolizer, const char *file_id)
{
	struct known_file *file;

	while ((file = g_hash_table_lookup(symbolizer->files, file_id)) && file->is_busy &&
	       g_get_monotonic_time() < file->queued_us + DEADLINE_US)
		g_cond_wait_until(&symbolizer->finished, &symbolizer->lock, file->queued_us + DEADLINE_US);
	return file;
}

static SymbolIndex *await_index(Symbolizer *symbolizer, Profile *profile, guint32 binary)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);
	struct known_file *file =
		await_file(symbolizer, profile_string(profile, profile_binary(profile, binary)->file_id));

	if (!file)
		return NULL;
	naming_complain(profile, binary,
			file->is_busy ? "they were not all read in time; `kstrobe report --symbols` adds the rest"
				      : file->problem);
	return file->index ? symbol_index_ref(file->index) : NULL;
}

SymbolIndex *symbolizer_await_index(Symbolizer *symbolizer, const char *file_id)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbolizer->lock);
	struct known_file *file = await_file(symbolizer, file_id);

	return file && file->index ? symbol_index_ref(file->index) : NULL;
}

void symbolizer_name(Symbolizer *symbolizer, KernelSymbols *kernel, Profile *profile)
{
	guint32 count = intern_count(profile->binaries);
	g_autofree SymbolIndex **indexes = g_new0(SymbolIndex *, count + 1);

	for (guint32 id = 1; id <= count; id++)
		indexes[id] = await_index(symbolizer, profile, id);
	naming_apply(profile, indexes, kernel);
	for (guint32 id = 1; id <= count; id++)
		g_clear_pointer(&indexes[id], symbol_index_unref);

	g_mutex_lock(&symbolizer->lock);
	if (symbolizer->has_overflowed)
		profile_add_notice(profile, "new binaries came faster than they could be read, so some have no names");
	symbolizer->has_overflowed = FALSE;
	g_mutex_unlock(&symbolizer->lock);
}
