// SPDX-License-Identifier: GPL-2.0
#include "lib/timeline/threads.h"

#include <string.h>

static int compare_threads(const void *a, const void *b)
{
	const struct timed_thread *left = a, *right = b;

	return strcmp(left->host, right->host) ?: (left->tid > right->tid) - (left->tid < right->tid);
}

/* Until more is known, a thread is a process of its own. */
static struct timed_thread *obtain(GTree *known, const char *host, gint64 tid)
{
	struct timed_thread wanted = { .pid = tid, .tid = tid, .host = host, .name = "", .executable = "" };
	struct timed_thread *thread = g_tree_lookup(known, &wanted);

	if (!thread) {
		thread = g_memdup2(&wanted, sizeof(wanted));
		g_tree_insert(known, thread, thread);
	}
	return thread;
}

static struct timed_thread *meet_owner(GTree *known, const Profile *profile, guint32 set, const char *host,
				       gint64 time_unix_ns)
{
	gint64 pid = profile_label_number(profile, set, LABEL_PID);
	const char *name = profile_label_text(profile, set, LABEL_THREAD);
	const char *executable = profile_label_text(profile, set, LABEL_EXECUTABLE);
	struct timed_thread *thread = obtain(known, host, profile_label_number(profile, set, LABEL_TID) ?: pid);
	gboolean is_latest = time_unix_ns >= thread->named_unix_ns;

	thread->pid = pid;
	if (*executable && (is_latest || !*thread->executable))
		thread->executable = executable;
	if (*name && is_latest) {
		thread->name = name;
		thread->named_unix_ns = time_unix_ns;
	}
	return thread;
}

static struct timed_thread *meet_waker(GTree *known, const Profile *profile, guint32 set, const char *host)
{
	gint64 pid = profile_label_number(profile, set, LABEL_WAKER_PID);
	gint64 tid = profile_label_number(profile, set, LABEL_WAKER_TID);
	struct timed_thread *thread = tid ? obtain(known, host, tid) : NULL;

	if (thread && pid && !thread->named_unix_ns) {
		thread->pid = pid;
		thread->name = profile_label_text(profile, set, LABEL_WAKER_THREAD);
	}
	return thread;
}

/* By label set; 0 where no sample with a time has it. */
static gint64 *find_last_times(const Profile *profile, const GPtrArray *series)
{
	gint64 *times = g_new0(gint64, intern_count(profile->label_sets) + 1);

	for (guint i = 0; i < series->len; i++) {
		const GArray *entries = ((const struct series *)series->pdata[i])->entries;

		for (guint j = 0; j < entries->len; j++) {
			const struct entry *entry = &g_array_index(entries, struct entry, j);

			times[entry->label_set] = MAX(times[entry->label_set], entry->time_unix_ns);
		}
	}
	return times;
}

TimedThreads *timed_threads_create(const Profile *profile, const GPtrArray *series, gboolean tells_hosts_apart)
{
	g_autoptr(GTree) known = g_tree_new(compare_threads);
	g_autofree gint64 *last_unix_ns = find_last_times(profile, series);
	guint32 last_set = intern_count(profile->label_sets);
	TimedThreads *threads = g_new(TimedThreads, 1);

	*threads = (TimedThreads){ g_ptr_array_new_with_free_func(g_free),
				   g_new0(const struct timed_thread *, last_set + 1),
				   g_new0(const struct timed_thread *, last_set + 1) };
	for (guint32 set = 0; set <= last_set; set++) {
		const char *host;

		if (!last_unix_ns[set])
			continue;
		host = tells_hosts_apart ? profile_label_text(profile, set, LABEL_HOST) : "";
		threads->owners[set] = meet_owner(known, profile, set, host, last_unix_ns[set]);
		threads->wakers[set] = meet_waker(known, profile, set, host);
	}

	for (GTreeNode *node = g_tree_node_first(known); node; node = g_tree_node_next(node)) {
		struct timed_thread *thread = g_tree_node_key(node);

		thread->index = threads->all->len;
		g_ptr_array_add(threads->all, thread);
	}
	return threads;
}

void timed_threads_destroy(TimedThreads *threads)
{
	g_ptr_array_unref(threads->all);
	g_free(threads->owners);
	g_free(threads->wakers);
	g_free(threads);
}

char *timed_thread_program(const struct timed_thread *thread)
{
	return *thread->executable == '/' ? g_path_get_basename(thread->executable) : NULL;
}

gboolean timed_thread_has_key(const char *key)
{
	static const char *const keys[] = { LABEL_THREAD, LABEL_PID,  LABEL_TID,       LABEL_EXECUTABLE, LABEL_CGROUP,
					    LABEL_SLICE,  LABEL_UNIT, LABEL_CONTAINER, LABEL_POD,	 NULL };

	return g_strv_contains(keys, key);
}
