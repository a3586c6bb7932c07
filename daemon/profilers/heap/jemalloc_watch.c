// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/heap/jemalloc_watch.h"

#include "daemon/capture/clock.h"
#include "daemon/maps/procfs.h"
#include "daemon/profilers/heap/jemalloc_conf.h"
#include "daemon/profilers/heap/jemalloc_process.h"
#include "daemon/profilers/targets.h"

/* Each has its dump in memory, and holds three descriptors. */
#define MAX_PROCESSES 1024

struct jemalloc_watch {
	GArray *pids;
	GStrv cgroups;
	pid_t command; /* our own child, or 0 */
	guint64 start_ns;
	GHashTable *processes; /* by pid */
	gsize dump_bytes;      /* of all those */
	gboolean has_found;
};

/* Returns FALSE if there are more than it can follow. */
static gboolean find_processes(JemallocWatch *watch)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	if (watch->pids->len)
		procfs_list_family(watch->pids, pids);
	else if (!watch->cgroups)
		procfs_list_processes(pids);
	targets_list_cgroups(watch->cgroups, pids);

	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		g_autofree char *prefix = NULL;
		JemallocProcess *process;

		if (g_hash_table_contains(watch->processes, GINT_TO_POINTER(pid)))
			continue;
		prefix = jemalloc_conf_dump_prefix_of(pid);
		if (prefix && g_hash_table_size(watch->processes) == MAX_PROCESSES)
			return FALSE;
		process = prefix ? jemalloc_process_create(pid, prefix, watch->start_ns, pid == watch->command) : NULL;
		if (process)
			g_hash_table_insert(watch->processes, GINT_TO_POINTER(pid), process);
		watch->has_found |= process != NULL;
	}
	return TRUE;
}

JemallocWatch *jemalloc_watch_create(const struct capture_options *options)
{
	JemallocWatch *watch = g_new(JemallocWatch, 1);

	*watch = (JemallocWatch){
		.pids = g_array_copy(options->pids),
		.cgroups = g_strdupv(options->cgroups),
		.command = options->await_exec ? g_array_index(options->pids, pid_t, 0) : 0,
		.start_ns = clock_now_ns(),
		.processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)jemalloc_process_destroy),
	};
	find_processes(watch);
	return watch;
}

void jemalloc_watch_destroy(JemallocWatch *watch)
{
	g_hash_table_unref(watch->processes);
	g_array_unref(watch->pids);
	g_strfreev(watch->cgroups);
	g_free(watch);
}

gboolean jemalloc_watch_tell(JemallocWatch *watch, Window *window, const struct heap_outlet *outlet)
{
	g_autoptr(JemallocFolders) folders = jemalloc_folders_create();
	gboolean any_runs = FALSE;
	GHashTableIter iterator;
	void *process;

	if (!find_processes(watch))
		g_ptr_array_add(
			window->notices,
			g_strdup_printf("warning: more processes have jemalloc's profiling on than the limit of %d, "
					"so some are left out",
					MAX_PROCESSES));
	for (g_hash_table_iter_init(&iterator, watch->processes); g_hash_table_iter_next(&iterator, NULL, &process);) {
		watch->dump_bytes -= jemalloc_process_dump_bytes(process);
		jemalloc_process_update(process, folders, JEMALLOC_MAX_BYTES - watch->dump_bytes, window, outlet);
		watch->dump_bytes += jemalloc_process_dump_bytes(process);
		any_runs |= !jemalloc_process_has_ended(process) && jemalloc_process_has_dump(process);
	}

	for (g_hash_table_iter_init(&iterator, watch->processes); g_hash_table_iter_next(&iterator, NULL, &process);) {
		if (!jemalloc_process_has_ended(process) || !any_runs)
			jemalloc_process_tell_in_use(process, window, outlet);
		if (jemalloc_process_has_ended(process)) {
			watch->dump_bytes -= jemalloc_process_dump_bytes(process);
			g_hash_table_iter_remove(&iterator);
		}
	}
	return watch->has_found;
}
