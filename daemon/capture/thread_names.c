// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/thread_names.h"

#include <string.h>

#include "daemon/maps/procfs.h"

/* A thread still runs for a moment after its exit record, so this many of those are kept. */
#define KEPT_EXITS 1024

struct thread_names {
	GHashTable *by_tid;
	guint32 exited[KEPT_EXITS];
	guint exit_count;
};

ThreadNames *thread_names_create(void)
{
	ThreadNames *names = g_new0(ThreadNames, 1);

	names->by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return names;
}

void thread_names_destroy(ThreadNames *names)
{
	g_hash_table_unref(names->by_tid);
	g_free(names);
}

const char *thread_names_get(ThreadNames *names, guint32 tid)
{
	char *name = g_hash_table_lookup(names->by_tid, GUINT_TO_POINTER(tid));

	if (!name) {
		name = tid ? procfs_thread_name((pid_t)tid) : g_strdup("swapper");
		g_hash_table_insert(names->by_tid, GUINT_TO_POINTER(tid), name);
	}
	return name;
}

void thread_names_follow(ThreadNames *names, const struct perf_event_header *record)
{
	const struct perf_comm_record *comm = (const void *)record;
	const struct perf_task_record *task = (const void *)record;

	if (record->type == PERF_RECORD_COMM) {
		g_hash_table_insert(names->by_tid, GUINT_TO_POINTER(comm->tid), g_strdup(comm->name));
	} else if (record->type == PERF_RECORD_FORK) {
		g_hash_table_insert(names->by_tid, GUINT_TO_POINTER(task->tid),
				    g_strdup(thread_names_get(names, task->parent_tid)));
	} else if (record->type == PERF_RECORD_EXIT) {
		guint32 *oldest = &names->exited[names->exit_count++ % KEPT_EXITS];

		/* If its id is in use again by now, /proc has the name. */
		g_hash_table_remove(names->by_tid, GUINT_TO_POINTER(*oldest));
		*oldest = task->tid;
	}
}
