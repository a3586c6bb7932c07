// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/jit/jit_reader.h"

#include "daemon/capture/clock.h"

#define THREADS 4
/* Each holds four descriptors. Further processes are read only when a batch is made. */
#define MAX_WATCHED 128

#define BUSY_INTERVAL_NS (100 * NS_PER_MS)
/* This bounds how long the files of a process that has ended stay open. */
#define IDLE_INTERVAL_NS (2 * NS_PER_SECOND)
#define GIVE_UP_NS	 (60 * NS_PER_SECOND)

struct jit_watch {
	JitProcess *process;

	/* The drain thread's. */
	guint64 noted_ns, polled_ns;
	const MappedFile *noted_jitdump; /* only compared */
	gboolean was_sampled;		 /* since it was polled */

	gint is_watched, has_ended; /* atomic */

	GMutex lock; /* guards the rest */
	GCond served;
	guint64 requests, served_requests, awaited_request;
	gint64 behind_since_us; /* when the oldest request that is not yet served was made */
	enum jit_update flags;
};

struct jit_reader {
	gboolean may_attach;
	GThreadPool *threads;
	GPtrArray *watched; /* the drain thread's */
};

JitWatch *jit_watch_ref(JitWatch *watch)
{
	return g_atomic_rc_box_acquire(watch);
}

static void clear_watch(void *data)
{
	JitWatch *watch = data;

	jit_process_unref(watch->process);
	g_cond_clear(&watch->served);
	g_mutex_clear(&watch->lock);
}

void jit_watch_unref(JitWatch *watch)
{
	g_atomic_rc_box_release_full(watch, clear_watch);
}

/* A watch is queued only when all its requests have been served, so no two threads have it. */
static void serve(void *data, void *unused G_GNUC_UNUSED)
{
	JitWatch *watch = data;

	g_mutex_lock(&watch->lock);
	while (watch->served_requests < watch->requests) {
		enum jit_update flags =
			watch->flags | (g_atomic_int_get(&watch->is_watched) ? JIT_UPDATE_KEEP_OPEN : 0);
		guint64 requests = watch->requests;

		watch->flags = 0;
		g_mutex_unlock(&watch->lock);
		if (!jit_process_update(watch->process, flags))
			g_atomic_int_set(&watch->has_ended, TRUE);

		g_mutex_lock(&watch->lock);
		watch->served_requests = requests;
		watch->behind_since_us = g_get_monotonic_time();
		g_cond_broadcast(&watch->served);
	}
	g_mutex_unlock(&watch->lock);
	jit_watch_unref(watch);
}

static guint64 request(JitReader *reader, JitWatch *watch, enum jit_update flags)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch->lock);

	if (watch->served_requests == watch->requests) {
		watch->behind_since_us = g_get_monotonic_time();
		g_thread_pool_push(reader->threads, jit_watch_ref(watch), NULL);
	}
	watch->flags |= flags;
	return ++watch->requests;
}

static JitWatch *create_watch(const JitReader *reader, const Image *image)
{
	JitWatch *watch = g_atomic_rc_box_new0(JitWatch);

	watch->process = jit_process_create(image->parent_jit ? image->parent_jit->process : NULL, image->started_ns,
					    reader->may_attach);
	g_mutex_init(&watch->lock);
	g_cond_init(&watch->served);
	return watch;
}

void jit_reader_note_sample(JitReader *reader, const struct process *process, const struct kstrobe_sample *sample)
{
	JitWatch *watch = process->image->jit ?: create_watch(reader, process->image);
	guint64 time_ns = sample->record.time_ns;

	watch->was_sampled = TRUE;
	if (time_ns < watch->noted_ns + BUSY_INTERVAL_NS && process->space->jitdump == watch->noted_jitdump)
		return;
	watch->noted_ns = time_ns;
	watch->noted_jitdump = process->space->jitdump;
	jit_process_note_sample(watch->process, process, sample);
	g_atomic_pointer_set(&process->image->jit, watch);

	if (!watch->is_watched && !g_atomic_int_get(&watch->has_ended) && reader->watched->len < MAX_WATCHED) {
		g_atomic_int_set(&watch->is_watched, TRUE);
		g_ptr_array_add(reader->watched, jit_watch_ref(watch));
	}
}

void jit_reader_tick(JitReader *reader, guint64 now_ns)
{
	for (guint i = reader->watched->len; i-- > 0;) {
		JitWatch *watch = reader->watched->pdata[i];
		gboolean has_ended = g_atomic_int_get(&watch->has_ended);

		if (!has_ended &&
		    now_ns - watch->polled_ns < (watch->was_sampled ? BUSY_INTERVAL_NS : IDLE_INTERVAL_NS))
			continue;
		watch->polled_ns = now_ns;
		watch->was_sampled = FALSE;
		if (has_ended || now_ns > watch->noted_ns + GIVE_UP_NS)
			g_atomic_int_set(&watch->is_watched, FALSE);
		if (!has_ended)
			request(reader, watch, 0);
		if (!watch->is_watched)
			g_ptr_array_remove_index_fast(reader->watched, i);
	}
}

void jit_reader_refresh(JitReader *reader, JitWatch *watch, enum jit_update flags)
{
	watch->awaited_request = request(reader, watch, flags);
}

JitProcess *jit_watch_await(JitWatch *watch)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch->lock);

	while (watch->served_requests < watch->awaited_request &&
	       g_cond_wait_until(&watch->served, &watch->lock,
				 watch->behind_since_us + JIT_READER_DEADLINE_S * G_TIME_SPAN_SECOND))
		continue;
	return watch->process;
}

JitReader *jit_reader_create(gboolean may_attach)
{
	JitReader *reader = g_new(JitReader, 1);

	*reader = (JitReader){ may_attach, g_thread_pool_new(serve, NULL, THREADS, FALSE, NULL),
			       g_ptr_array_new_with_free_func((GDestroyNotify)jit_watch_unref) };
	return reader;
}

void jit_reader_destroy(JitReader *reader)
{
	/* A request that was cut short could leave a JVM with a signal and no trigger, or a trigger for good. */
	for (guint i = 0; i < reader->watched->len; i++) {
		JitWatch *watch = reader->watched->pdata[i];

		watch->awaited_request = watch->requests;
		jit_watch_await(watch);
	}
	g_thread_pool_free(reader->threads, FALSE, FALSE);
	g_ptr_array_unref(reader->watched);
	g_free(reader);
}
