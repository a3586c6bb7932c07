// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/heap/jemalloc_process.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/maps/procfs.h"
#include "daemon/symbolize/jit/target.h"
#include "uapi/kstrobe_heap.h"

struct jemalloc_process {
	Target *target;
	char *folder;  /* of its dumps, through /proc */
	int folder_fd; /* the same, as of the last look, since /proc forgets; or -1 */
	char *stem;    /* PREFIX.PID, of their names */
	gboolean is_ours;
	gboolean has_ended;
	gboolean is_preloaded; /* the library's samples count, and its dumps do not */
	struct process process;
	struct kstrobe_sample head; /* of each of its samples */

	JemallocDump *dump; /* or NULL */
	gsize dump_bytes;
	guint64 sequence;
	Intern *stacks;	   /* the addresses of all that have allocated */
	GArray *allocated; /* of struct heap_tally, by those ids - 1: what has been told */
	gboolean has_past; /* its next dump tells of a time before ours */
};

struct candidate {
	const char *name; /* NULL if there is none */
	guint64 sequence, bytes;
};

static void set_program(JemallocProcess *process, AddressSpace *space, const char *executable, const char *name)
{
	g_clear_pointer(&process->process.space, address_space_unref);
	g_clear_pointer(&process->process.image, image_unref);
	process->process.space = space;
	process->process.image = image_create(0);
	image_set_executable(process->process.image, executable);
	g_strlcpy(process->head.task.name, name, sizeof(process->head.task.name));
}

/* All that will be needed once it has ended. */
static void look(JemallocProcess *process)
{
	pid_t pid = process->target->pid;
	g_autoptr(AddressSpace) space = procfs_read_address_space(pid);
	g_autofree char *executable = procfs_executable(pid), *name = procfs_thread_name(pid);
	int folder_fd = open(process->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	process->has_ended = target_has_ended(process->target);
	if (process->has_ended || !space || !executable) {
		close(folder_fd);
		return;
	}

	close(process->folder_fd);
	process->folder_fd = folder_fd;
	process->head.cgroup_id = procfs_cgroup_id(pid);
	for (guint i = 0; i < space->count; i++)
		process->is_preloaded |= g_str_has_suffix(space->mappings[i].file->path, "/" KSTROBE_HEAP_LIBRARY);
	set_program(process, g_steal_pointer(&space), executable, name);
}

JemallocProcess *jemalloc_process_create(pid_t pid, const char *prefix, guint64 since_ns, gboolean is_ours)
{
	const char *name = strrchr(prefix, '/') ? strrchr(prefix, '/') + 1 : prefix;
	JemallocProcess *process = g_new(JemallocProcess, 1);
	Target *target =
		target_open(&(struct target_clues){ .witnesses.tasks = { pid, pid }, .sampled_ns = clock_now_ns() });

	*process = (JemallocProcess){
		.target = target,
		.folder = g_strdup_printf("/proc/%d/%s%.*s", pid, *prefix == '/' ? "root" : "cwd/",
					  (int)(name - prefix), prefix),
		.folder_fd = -1,
		.stem = g_strdup_printf("%s.%d", name, target->inner_pid),
		.is_ours = is_ours,
		.process = { .pid = pid },
		.head = { .task = { .pid = pid, .tid = pid } },
		.stacks = intern_create(),
		.allocated = g_array_new(FALSE, TRUE, sizeof(struct heap_tally)),
		.has_past = !is_ours && target->started_ns < since_ns,
	};
	look(process);
	if (!process->process.space)
		g_clear_pointer(&process, jemalloc_process_destroy);
	return process;
}

void jemalloc_process_destroy(JemallocProcess *process)
{
	target_close(process->target);
	close(process->folder_fd);
	g_clear_pointer(&process->process.space, address_space_unref);
	g_clear_pointer(&process->process.image, image_unref);
	g_clear_pointer(&process->dump, jemalloc_dump_destroy);
	intern_destroy(process->stacks);
	g_array_unref(process->allocated);
	g_free(process->folder);
	g_free(process->stem);
	g_free(process);
}

/* Anyone may write to its folder, and an earlier process may have had its pid. */
static gboolean is_its_own(const JemallocProcess *process, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_uid == process->target->user &&
	       target_modified(status).until_ns >= process->target->started_ns;
}

/* The newest of @names with a sequence below @limit, if that is newer than the dump that it has. */
static struct candidate find_newest(const JemallocProcess *process, const GPtrArray *names, guint64 limit)
{
	struct candidate newest = {};

	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		guint64 pid, sequence = g_ascii_strtoull(name + strlen(process->stem) + 1, NULL, 10);
		g_autofree char *stem = NULL;
		struct stat status;

		if (sequence >= limit || (newest.name && sequence <= newest.sequence) ||
		    (process->dump && sequence <= process->sequence))
			continue;
		stem = jemalloc_dump_parse_name(name, &pid, &sequence);
		if (stem && !fstatat(process->folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) &&
		    is_its_own(process, &status))
			newest = (struct candidate){ name, sequence, status.st_size };
	}
	return newest;
}

static JemallocDump *read_dump(const JemallocProcess *process, const char *name)
{
	int handle = openat(process->folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", handle);
	g_autoptr(Input) input = NULL;
	struct stat status;

	if (handle >= 0 && !fstat(handle, &status) && is_its_own(process, &status))
		input = input_open(path, NULL);
	close(handle);
	return input ? jemalloc_dump_read(input, NULL) : NULL;
}

/* The newest may be half written, and the one before it then is not. */
static gboolean take_newest_dump(JemallocProcess *process, const GPtrArray *names, gsize room_bytes, Window *window)
{
	struct candidate newest = { .sequence = G_MAXUINT64 };

	for (guint tries = 0; tries < 2 && (newest = find_newest(process, names, newest.sequence)).name; tries++) {
		g_autoptr(JemallocDump) dump = newest.bytes <= room_bytes ? read_dump(process, newest.name) : NULL;
		gsize bytes = dump ? strlen(dump->text) : newest.bytes;

		if (bytes > room_bytes) {
			g_ptr_array_add(
				window->notices,
				g_strdup_printf("warning: jemalloc's dumps are past the limit of %u MiB together, so "
						"the newest of %s is left out; raise its lg_prof_sample",
						JEMALLOC_MAX_BYTES >> 20, process->head.task.name));
			return FALSE;
		}
		if (!dump)
			continue;
		g_clear_pointer(&process->dump, jemalloc_dump_destroy);
		process->dump = g_steal_pointer(&dump);
		process->dump_bytes = bytes;
		process->sequence = newest.sequence;
		return TRUE;
	}
	return FALSE;
}

/* We may have seen our own child only before its exec. Other users' dumps do not get to name files for us. */
static void take_program_from_dump(JemallocProcess *process)
{
	const GArray *mappings = process->dump->mappings;
	const char *executable = g_array_index(mappings, struct mapping_report, 0).path;
	g_autofree char *name = g_path_get_basename(executable);
	AddressSpace *space = address_space_create();

	for (guint i = mappings->len; i-- > 0;) {
		struct mapping_report report = g_array_index(mappings, struct mapping_report, i);

		report.time_ns = clock_now_ns();
		address_space_map(&space, &report);
	}
	set_program(process, space, executable, name);
}

static void tell_of_stack(const JemallocProcess *process, const Window *window, const struct heap_outlet *outlet,
			  const struct jemalloc_stack *stack, const struct heap_tally *allocated)
{
	guint count = MIN(stack->count, KSTROBE_DEFAULT_USER_FRAMES);
	g_autofree struct kstrobe_sample *sample = g_malloc(sizeof(*sample) + count * sizeof(guint64));
	const Observation observation = { .sample = sample, .process = &process->process };
	guint64 *frames = (guint64 *)(sample + 1);

	*sample = process->head;
	sample->record.size = sizeof(*sample) + count * sizeof(guint64);
	sample->record.time_ns = window->end_ns;
	sample->user_frames = count;
	sample->flags = stack->own + stack->count >= JEMALLOC_MOST_FRAMES ? KSTROBE_SAMPLE_TRUNCATED : 0;
	/* A first frame is taken for an instruction, and this one is a return address. */
	for (guint i = 0; i < count; i++)
		frames[i] = g_array_index(process->dump->addresses, guint64, stack->first + i) - !i;

	if (allocated)
		heap_tell_allocated(outlet, &observation, *allocated);
	else if (stack->in_use.samples)
		heap_tell_in_use(outlet, &observation, stack->in_use);
	else
		heap_tell_empty(outlet, &observation);
}

/* Raises @told to @now, and returns by how much. */
static guint64 advance(guint64 *told, guint64 now)
{
	guint64 growth = now - MIN(*told, now);

	*told += growth;
	return growth;
}

/* A dump counts from the process's start. */
static void tell_allocated(JemallocProcess *process, const Window *window, const struct heap_outlet *outlet)
{
	const JemallocDump *dump = process->dump;

	for (guint i = 0; i < dump->stacks->len; i++) {
		const struct jemalloc_stack *stack = &g_array_index(dump->stacks, struct jemalloc_stack, i);
		struct heap_tally *told, growth;
		guint32 id;

		if (!stack->allocated.samples || !stack->count)
			continue;
		id = intern_add(process->stacks, &g_array_index(dump->addresses, guint64, stack->first - stack->own),
				(stack->own + stack->count) * sizeof(guint64));
		g_array_set_size(process->allocated, intern_count(process->stacks));
		told = &g_array_index(process->allocated, struct heap_tally, id - 1);
		growth = (struct heap_tally){ advance(&told->bytes, stack->allocated.bytes),
					      advance(&told->objects, stack->allocated.objects),
					      advance(&told->samples, stack->allocated.samples) };
		if (growth.bytes && !process->has_past)
			tell_of_stack(process, window, outlet, stack, &growth);
	}
	process->has_past = FALSE;
}

void jemalloc_process_update(JemallocProcess *process, JemallocFolders *folders, gsize room_bytes, Window *window,
			     const struct heap_outlet *outlet)
{
	const GPtrArray *names;

	look(process);
	if (process->is_preloaded)
		return;
	names = jemalloc_folders_find(folders, process->folder_fd, process->stem);
	if (take_newest_dump(process, names, room_bytes, window)) {
		if (process->is_ours && process->has_ended && process->dump->mappings->len)
			take_program_from_dump(process);
		tell_allocated(process, window, outlet);
	}
	if (!process->dump && window->is_last)
		g_ptr_array_add(
			window->notices,
			g_strdup_printf("%s has prof:true in its MALLOC_CONF, but no dump of jemalloc's was found; "
					"lg_prof_interval there makes it write some",
					process->head.task.name));
}

gsize jemalloc_process_dump_bytes(const JemallocProcess *process)
{
	return process->dump_bytes;
}

gboolean jemalloc_process_has_ended(const JemallocProcess *process)
{
	return process->has_ended;
}

gboolean jemalloc_process_has_dump(const JemallocProcess *process)
{
	return process->dump && !process->is_preloaded;
}

void jemalloc_process_tell_in_use(JemallocProcess *process, Window *window, const struct heap_outlet *outlet)
{
	gboolean is_empty = TRUE;

	if (!jemalloc_process_has_dump(process))
		return;
	for (guint i = 0; i < process->dump->stacks->len; i++) {
		const struct jemalloc_stack *stack = &g_array_index(process->dump->stacks, struct jemalloc_stack, i);

		if (stack->in_use.samples)
			tell_of_stack(process, window, outlet, stack, NULL);
		is_empty &= !stack->in_use.samples;
	}
	if (is_empty)
		tell_of_stack(process, window, outlet, &(struct jemalloc_stack){}, NULL);
}
