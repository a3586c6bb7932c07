// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/side_band.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "daemon/capture/perf_rings.h"
#include "lib/error.h"

#define RING_BYTES (128U << 10)

struct side_band {
	Processes *processes;
	Cgroups *cgroups;
	PerfRings *rings;
	gboolean missed;
};

struct mmap2_record {
	struct perf_event_header header;
	guint32 pid, tid;
	guint64 start, length, offset;
	guint32 major, minor;
	guint64 inode, inode_generation;
	guint32 protection, flags;
	char path[];
};

struct cgroup_record {
	struct perf_event_header header;
	guint64 id;
	char path[];
};

static void note_gap(struct side_band *side_band)
{
	side_band->missed = TRUE;
	processes_doubt_all(side_band->processes);
}

static void on_mmap(Processes *processes, const struct mmap2_record *record, guint64 time_ns)
{
	struct mapping_report report = {
		.start = record->start,
		.end = record->start + record->length,
		.offset = record->offset,
		.device = makedev(record->major, record->minor),
		.inode = record->inode,
		.path = record->path,
		.time_ns = time_ns,
		.is_shared = !!(record->flags & MAP_SHARED),
	};

	processes_map(processes, (pid_t)record->pid, &report);
}

static void on_record(void *data, const struct perf_event_header *record, guint64 time_ns, guint cpu G_GNUC_UNUSED)
{
	const struct perf_task_record *task = (const void *)record;
	struct side_band *side_band = data;

	if (record->type == PERF_RECORD_LOST) {
		note_gap(side_band);
		return;
	}
	if (record->type == PERF_RECORD_CGROUP) {
		const struct cgroup_record *cgroup = (const void *)record;

		cgroups_note(side_band->cgroups, cgroup->id, cgroup->path);
		return;
	}

	/* All the records below begin with a pid, which is not positive for a task outside our namespace. */
	if ((pid_t)task->pid <= 0)
		return;
	if (record->type == PERF_RECORD_MMAP2)
		on_mmap(side_band->processes, (const void *)record, time_ns);
	else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		processes_exec(side_band->processes, (pid_t)task->pid, time_ns);
	else if (record->type == PERF_RECORD_FORK && task->pid == task->tid)
		processes_fork(side_band->processes, (pid_t)task->parent_pid, (pid_t)task->pid, time_ns);
	else if (record->type == PERF_RECORD_EXIT && task->pid == task->tid)
		processes_exit(side_band->processes, (pid_t)task->pid);
}

struct side_band *side_band_open(Capture *capture)
{
	struct side_band *side_band = g_new0(struct side_band, 1);
	/* Build ids are not asked for: they displace the device and inode. */
	struct perf_rings_options options = {
		.attributes = { .type = PERF_TYPE_SOFTWARE,
				.config = PERF_COUNT_SW_DUMMY,
				.exclude_kernel = 1,
				.mmap = 1,
				.mmap2 = 1,
				.comm = 1,
				.comm_exec = 1,
				.task = 1,
				.cgroup = cgroups_match_perf() },
		/* Events on tasks would add to the cost of each of their switches, but need no privilege. */
		.whole_system = capture->backend == &module_backend,
		.ring_bytes = RING_BYTES,
		.handler = on_record,
		.handler_data = side_band,
	};

	side_band->processes = capture->processes;
	side_band->rings = perf_rings_open(capture, &options);
	if (!side_band->rings)
		notice("cannot follow processes with perf_event_open (%s), so short-lived ones will lack names",
		       g_strerror(errno));
	side_band->cgroups = cgroups_create();
	return side_band;
}

void side_band_close(struct side_band *side_band)
{
	if (!side_band)
		return;
	perf_rings_close(side_band->rings);
	cgroups_destroy(side_band->cgroups);
	g_free(side_band);
}

Cgroups *side_band_cgroups(const struct side_band *side_band)
{
	return side_band->cgroups;
}

void side_band_follow_cpu(struct side_band *side_band, guint cpu)
{
	/* If this fails, the CPU has gone again, and will be announced again. */
	if (side_band->rings)
		perf_rings_follow_cpu(side_band->rings, cpu);
	note_gap(side_band);
}

gboolean side_band_was_whole(struct side_band *side_band)
{
	gboolean whole = side_band->rings && !side_band->missed;

	side_band->missed = FALSE;
	if (!side_band->rings)
		processes_doubt_all(side_band->processes);
	return whole;
}
