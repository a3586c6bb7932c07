// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/processes.h"

#include <string.h>

#include "daemon/capture/clock.h"
#include "daemon/capture/sample.h"
#include "daemon/maps/procfs.h"

/* Nothing reports munmap, so a space is read afresh once it has doubled and grown by this many more. */
#define MAPPING_SLACK	   4096
#define REREAD_INTERVAL_NS (NS_PER_SECOND / 4)
/* A process still runs for a moment after its exit record, so the latest are kept, within both of these. */
#define KEPT_EXITS    256
#define KEPT_MAPPINGS (1U << 17)

struct kept_exit {
	pid_t pid;
	guint mappings;
};

/* A mapping, and the space that had it. */
struct place {
	guint64 space_version, start, end;
};

struct processes {
	GHashTable *by_pid;
	struct process *last;		    /* the last one sampled, or NULL */
	struct place last_place;	    /* where a recent sample stopped */
	guint32 trust;			    /* rises with each gap in the side band */
	struct kept_exit exits[KEPT_EXITS]; /* by exit number */
	guint exit_count, kept_exits, kept_mappings;
};

static void destroy_process(void *data)
{
	struct process *process = data;

	address_space_unref(process->space);
	image_unref(process->image);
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
		*process = (struct process){ .space = address_space_create(),
					     .image = image_create(0),
					     .pid = pid,
					     .mapping_limit = MAPPING_SLACK };
		g_hash_table_insert(processes->by_pid, GINT_TO_POINTER(pid), process);
	}
	return process;
}

static void set_space(struct process *process, AddressSpace *space, guint32 trust)
{
	address_space_unref(process->space);
	process->space = space;
	process->trust = trust;
	process->mapping_limit = 2 * space->count + MAPPING_SLACK;
}

static void set_image(struct process *process, Image *image)
{
	image_unref(process->image);
	process->image = image;
}

/* While the process still has its old space. */
static void begin_image(struct process *process, guint64 time_ns)
{
	gboolean follows_jit = process->space->has_jit_memory || process->image->follows_jit;

	set_image(process, image_create(time_ns));
	process->image->follows_jit = follows_jit;
	process->image->awaits_executable = TRUE;
}

static void forget(Processes *processes, pid_t pid)
{
	processes->last = NULL;
	g_hash_table_remove(processes->by_pid, GINT_TO_POINTER(pid));
}

/* By the last part, since the side band's paths begin at the process's root, and those of /proc at ours. */
static gboolean have_one_name(const char *path, const char *other)
{
	return g_str_equal(strrchr(path, '/') ?: path, strrchr(other, '/') ?: other);
}

static void read_executable(struct process *process, pid_t tid)
{
	g_autofree char *path = procfs_executable(tid) ?: procfs_executable(process->pid);
	Image *found;

	if (!path)
		return;
	image_set_executable(process->image, path);

	/* Another executable shows that an exec was missed. */
	found = image_create(0);
	image_set_executable(found, path);
	if (have_one_name(found->executable, process->image->executable))
		image_unref(found);
	else
		set_image(process, found);
}

/* By thread, because a leader that has exited shows no mappings. If the thread has ended, what we knew stays. */
static gboolean read_from_proc(const Processes *processes, struct process *process, pid_t tid)
{
	AddressSpace *space = procfs_read_address_space(tid);

	if (!space && tid != process->pid)
		space = procfs_read_address_space(process->pid);
	if (process->trust != processes->trust)
		read_executable(process, tid);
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

void processes_fork(Processes *processes, pid_t parent_pid, pid_t child_pid, guint64 time_ns)
{
	const struct process *parent;
	struct process *child;

	forget(processes, child_pid);
	parent = lookup(processes, parent_pid);
	child = obtain(processes, child_pid);
	child->ancestors[0] = MAX(parent_pid, 0);
	set_image(child, parent ? image_fork(parent->image, time_ns) : image_create(time_ns));
	if (!parent)
		return;

	set_space(child, address_space_ref(parent->space), parent->trust);
	memcpy(child->ancestors + 1, parent->ancestors, sizeof(child->ancestors) - sizeof(pid_t));
}

void processes_exec(Processes *processes, pid_t pid, guint64 time_ns)
{
	struct process *process = obtain(processes, pid);

	/* A sample from within exec can come before this record, and has then begun the new image. */
	if (!process->image->awaits_executable)
		begin_image(process, time_ns);
	set_space(process, address_space_create(), processes->trust);
	process->image_id = 0;
	process->exit_number = 0;
}

/* Its pid may be another process's by now. */
static void drop_oldest_exit(Processes *processes)
{
	guint number = processes->exit_count - processes->kept_exits;
	const struct kept_exit *oldest = &processes->exits[number % KEPT_EXITS];
	const struct process *process = lookup(processes, oldest->pid);

	if (process && process->exit_number == number)
		forget(processes, oldest->pid);
	processes->kept_exits--;
	processes->kept_mappings -= oldest->mappings;
}

void processes_exit(Processes *processes, pid_t pid)
{
	struct process *process = obtain(processes, pid);
	struct kept_exit latest = { pid, MIN(process->space->count, KEPT_MAPPINGS) };

	process->exit_number = ++processes->exit_count;
	while (processes->kept_exits == KEPT_EXITS || processes->kept_mappings + latest.mappings > KEPT_MAPPINGS)
		drop_oldest_exit(processes);
	processes->exits[processes->exit_count % KEPT_EXITS] = latest;
	processes->kept_exits++;
	processes->kept_mappings += latest.mappings;
}

void processes_map(Processes *processes, pid_t pid, const struct mapping_report *report)
{
	struct process *process = obtain(processes, pid);

	if (process->image->awaits_executable && process->trust == processes->trust)
		image_set_executable(process->image, report->path);
	process->image->awaits_executable = FALSE;

	if (process->space->count > process->mapping_limit)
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

static void catch_up(const Processes *processes, struct process *process, const struct kstrobe_sample *sample)
{
	/* An exec or an exit went unseen, and the old mappings would give another program's names. */
	if (process->image_id && process->image_id != sample->image_id) {
		begin_image(process, 0);
		set_space(process, address_space_create(), 0);
	}
	process->image_id = sample->image_id;

	if (process->trust != processes->trust)
		read_from_proc(processes, process, (pid_t)sample->task.tid);
}

/* Where the thread stopped is surely code, so if no mapping has it, we have missed one: mremap() is not reported. */
static void check_place(Processes *processes, struct process *process, const struct kstrobe_sample *sample)
{
	const struct mapping *mapping = address_space_find(process->space, *sample_user_frames(sample));

	if (mapping)
		processes->last_place = (struct place){ process->space->version, mapping->start, mapping->end };
	else if (sample->record.time_ns >= process->read_ns + REREAD_INTERVAL_NS)
		read_from_proc(processes, process, (pid_t)sample->task.tid);
}

static G_GNUC_NO_INLINE struct process *find_afresh(Processes *processes, const struct kstrobe_sample *sample)
{
	struct process *process = processes->last = obtain(processes, (pid_t)sample->task.pid);

	if (process->image_id != sample->image_id || process->trust != processes->trust)
		catch_up(processes, process, sample);
	check_place(processes, process, sample);
	return process;
}

struct process *processes_find(Processes *processes, const struct kstrobe_sample *sample)
{
	const struct place *place = &processes->last_place;
	struct process *process = processes->last;
	guint64 address = *sample_user_frames(sample);

	if (process && process->pid == (pid_t)sample->task.pid && process->image_id == sample->image_id &&
	    process->trust == processes->trust && process->space->version == place->space_version &&
	    address >= place->start && address < place->end)
		return process;
	return find_afresh(processes, sample);
}

Image *processes_find_image(Processes *processes, const struct kstrobe_task *task)
{
	struct process *process = task->pid ? obtain(processes, (pid_t)task->pid) : NULL;

	if (process && process->trust != processes->trust)
		read_from_proc(processes, process, (pid_t)task->tid);
	return process ? process->image : NULL;
}

gboolean processes_runs_image(const Processes *processes, pid_t pid, const Image *image)
{
	const struct process *process = lookup(processes, pid);

	return process && process->image == image && !process->exit_number;
}
