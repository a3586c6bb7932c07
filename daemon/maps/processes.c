// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/processes.h"

#include <string.h>

#include "daemon/capture/clock.h"
#include "daemon/capture/sample.h"
#include "daemon/maps/procfs.h"

/* Nothing reports munmap, so a space is read afresh once it has doubled and grown by this many more. */
#define MAPPING_SLACK	   4096
#define REREAD_INTERVAL_NS (NS_PER_SECOND / 4)

struct processes {
	GHashTable *by_pid;
	struct process *last; /* the last one sampled, or NULL */
	guint32 trust;	      /* rises with each gap in the side band */
};

static void destroy_process(void *data)
{
	struct process *process = data;

	address_space_unref(process->space);
	g_free(process);
}

Processes *processes_create(void)
{
	Processes *processes = g_new0(Processes, 1);

	processes->by_pid = g_hash_table_new_full(NULL, NULL, NULL, destroy_process);
	processes->trust = 1;
	return processes;
}

void processes_destroy(Processes *processes)
{
	g_hash_table_unref(processes->by_pid);
	g_free(processes);
}

static struct process *lookup(const Processes *processes, pid_t pid)
{
	return g_hash_table_lookup(processes->by_pid, GINT_TO_POINTER(pid));
}

/* A process that is new here is in doubt. */
static struct process *obtain(Processes *processes, pid_t pid)
{
	struct process *process = lookup(processes, pid);

	if (!process) {
		process = g_new(struct process, 1);
		*process =
			(struct process){ .space = address_space_create(), .pid = pid, .mapping_limit = MAPPING_SLACK };
		g_hash_table_insert(processes->by_pid, GINT_TO_POINTER(pid), process);
	}
	return process;
}

static void set_space(struct process *process, AddressSpace *space, guint32 trust)
{
	address_space_unref(process->space);
	process->space = space;
	process->trust = trust;
	process->mapping_limit = 2 * space->mappings->len + MAPPING_SLACK;
}

/* By thread, because a leader that has exited shows no mappings. If the thread has ended, what we knew stays. */
static gboolean read_from_proc(const Processes *processes, struct process *process, pid_t tid)
{
	AddressSpace *space = procfs_read_address_space(tid);

	if (!space && tid != process->pid)
		space = procfs_read_address_space(process->pid);
	process->read_ns = clock_now_ns();
	process->trust = processes->trust;
	if (space)
		set_space(process, space, processes->trust);
	return space != NULL;
}

void processes_load(Processes *processes, pid_t pid)
{
	read_from_proc(processes, obtain(processes, pid), pid);
}

void processes_load_all(Processes *processes)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	procfs_list_processes(pids);
	for (guint i = 0; i < pids->len; i++)
		processes_load(processes, g_array_index(pids, pid_t, i));
}

void processes_fork(Processes *processes, pid_t parent_pid, pid_t child_pid)
{
	const struct process *parent;
	struct process *child;

	processes_exit(processes, child_pid);
	parent = lookup(processes, parent_pid);
	child = obtain(processes, child_pid);
	child->ancestors[0] = MAX(parent_pid, 0);
	if (!parent)
		return;

	set_space(child, address_space_ref(parent->space), parent->trust);
	memcpy(child->ancestors + 1, parent->ancestors, sizeof(child->ancestors) - sizeof(pid_t));
}

void processes_exec(Processes *processes, pid_t pid)
{
	struct process *process = obtain(processes, pid);

	set_space(process, address_space_create(), processes->trust);
	process->image_id = 0;
}

void processes_exit(Processes *processes, pid_t pid)
{
	processes->last = NULL;
	g_hash_table_remove(processes->by_pid, GINT_TO_POINTER(pid));
}

void processes_map(Processes *processes, pid_t pid, const struct mapping_report *report)
{
	struct process *process = obtain(processes, pid);

	if (process->space->mappings->len > process->mapping_limit)
		set_space(process, procfs_read_address_space(pid) ?: address_space_create(), processes->trust);
	address_space_map(&process->space, report);
}

void processes_doubt_all(Processes *processes)
{
	processes->trust++;
}

static gboolean has_ended(void *pid, void *process G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
	return procfs_has_ended(GPOINTER_TO_INT(pid));
}

void processes_sweep(Processes *processes)
{
	processes->last = NULL;
	g_hash_table_foreach_remove(processes->by_pid, has_ended, NULL);
}

static G_GNUC_NO_INLINE void catch_up(const Processes *processes, struct process *process,
				      const struct kstrobe_sample *sample)
{
	/* An exec or an exit went unseen, and the old mappings would give another program's names. */
	if (process->image_id && process->image_id != sample->image_id)
		set_space(process, address_space_create(), 0);
	process->image_id = sample->image_id;

	if (process->trust != processes->trust)
		read_from_proc(processes, process, (pid_t)sample->task.tid);
}

struct process *processes_find(Processes *processes, const struct kstrobe_sample *sample)
{
	struct process *process = processes->last;

	if (!process || process->pid != (pid_t)sample->task.pid)
		process = processes->last = obtain(processes, (pid_t)sample->task.pid);
	if (G_UNLIKELY(process->image_id != sample->image_id || process->trust != processes->trust))
		catch_up(processes, process, sample);

	/* Where the thread stopped is surely code, so we have missed a mapping: mremap() is not reported. */
	if (G_UNLIKELY(!address_space_find(process->space, *sample_user_frames(sample))) &&
	    sample->record.time_ns >= process->read_ns + REREAD_INTERVAL_NS)
		read_from_proc(processes, process, (pid_t)sample->task.tid);
	return process;
}
