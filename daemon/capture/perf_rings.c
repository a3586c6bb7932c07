// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/perf_rings.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "daemon/capture/feed.h"
#include "daemon/maps/procfs.h"

struct perf_ring {
	struct feed feed;
	PerfRings *rings;
	guint cpu;
	struct perf_event_mmap_page *control;
	GArray *fds; /* the first owns the ring, and the others write to it */
};

struct perf_rings {
	Capture *capture;
	struct perf_rings_options options;
	GArray *tids; /* -1 stands for all */
	int cgroup_fd;
	guint cpu_count;
	struct perf_ring *cpus;
	guint64 unwrapped[(G_MAXUINT16 + 1) / sizeof(guint64)];
};

guint perf_cpu_count(void)
{
	return get_nprocs_conf();
}

static guint64 record_time_ns(const struct perf_event_header *record)
{
	const guint8 *end = (const guint8 *)record + record->size;

	if (record->type == PERF_RECORD_SAMPLE)
		return ((const struct perf_identity *)(record + 1))->time_ns;
	return ((const struct perf_identity *)end - 1)->time_ns;
}

static const struct perf_event_header *record_at(const struct perf_ring *ring, guint64 position)
{
	const guint8 *data = (const guint8 *)ring->control + getpagesize();
	gsize bytes = ring->rings->options.ring_bytes, offset = position & (bytes - 1), before_end = bytes - offset;
	const struct perf_event_header *record = (const void *)(data + offset);
	guint8 *copy = (guint8 *)ring->rings->unwrapped;

	if (record->size <= before_end)
		return record;
	memcpy(copy, record, before_end);
	memcpy(copy + before_end, data, record->size - before_end);
	return (const void *)copy;
}

static guint64 drain(struct feed *feed, guint64 limit_ns)
{
	struct perf_ring *ring = (struct perf_ring *)feed;
	const struct perf_rings_options *options = &ring->rings->options;
	guint64 head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	guint64 tail = ring->control->data_tail;
	guint64 next_ns = FEED_EMPTY;

	while (tail < head) {
		const struct perf_event_header *record = record_at(ring, tail);
		guint64 time_ns = record_time_ns(record);

		if (time_ns > limit_ns) {
			next_ns = time_ns;
			break;
		}
		options->handler(options->handler_data, record, time_ns, ring->cpu);
		tail += record->size;
	}
	__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	return next_ns;
}

static gsize mapped_bytes(const PerfRings *rings)
{
	return getpagesize() + rings->options.ring_bytes;
}

static gboolean attach_to_ring(struct perf_ring *ring, int fd)
{
	void *pages;

	if (ring->control)
		return !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, g_array_index(ring->fds, int, 0));

	pages = mmap(NULL, mapped_bytes(ring->rings), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED)
		return FALSE;
	ring->control = pages;
	g_ptr_array_add(ring->rings->capture->feeds, &ring->feed);
	capture_watch(ring->rings->capture, fd);
	return TRUE;
}

static gboolean open_event(struct perf_ring *ring, int target, unsigned long flags)
{
	struct perf_event_attr attributes = ring->rings->options.attributes;
	int fd, code;

	attributes.inherit = !flags && target != -1;
	fd = (int)syscall(SYS_perf_event_open, &attributes, target, ring->cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return errno == ESRCH;

	if (!attach_to_ring(ring, fd)) {
		code = errno;
		close(fd);
		errno = code;
		return FALSE;
	}
	g_array_append_val(ring->fds, fd);
	return TRUE;
}

static void close_events(struct perf_ring *ring, guint keep)
{
	for (guint i = keep; i < ring->fds->len; i++)
		close(g_array_index(ring->fds, int, i));
	g_array_set_size(ring->fds, MIN(ring->fds->len, keep));
}

static gboolean open_cpu(PerfRings *rings, struct perf_ring *ring)
{
	for (guint i = 0; i < rings->tids->len; i++)
		if (!open_event(ring, g_array_index(rings->tids, pid_t, i), 0))
			return FALSE;
	return rings->cgroup_fd < 0 || open_event(ring, rings->cgroup_fd, PERF_FLAG_PID_CGROUP);
}

gboolean perf_rings_follow_cpu(PerfRings *rings, guint cpu)
{
	struct perf_ring *ring = &rings->cpus[cpu];

	/* The events of tasks can be opened on an offline CPU, and outlive its going. */
	if (cpu >= rings->cpu_count || (rings->tids->len && g_array_index(rings->tids, pid_t, 0) != -1))
		return TRUE;

	/* The first still holds the ring. If it has not ended after all, it must not count twice. */
	close_events(ring, 1);
	if (ring->fds->len)
		ioctl(g_array_index(ring->fds, int, 0), PERF_EVENT_IOC_DISABLE, 0);
	return open_cpu(rings, ring);
}

static void choose_targets(PerfRings *rings, const struct capture_options *targets)
{
	pid_t all = -1;

	rings->cgroup_fd = -1;
	if (rings->options.whole_system || (!targets->pids->len && !targets->cgroups)) {
		g_array_append_val(rings->tids, all);
		return;
	}

	rings->cgroup_fd = rings->capture->cgroup_count ? *rings->capture->cgroup_fds : -1;
	procfs_list_family_threads(targets->pids, rings->tids);
	rings->options.attributes.disabled = targets->await_exec;
	rings->options.attributes.enable_on_exec = targets->await_exec;
}

PerfRings *perf_rings_open(Capture *capture, const struct perf_rings_options *options)
{
	PerfRings *rings = g_new0(PerfRings, 1);
	struct perf_event_attr *attributes = &rings->options.attributes;
	int code = ESRCH;

	rings->capture = capture;
	rings->options = *options;
	attributes->size = sizeof(*attributes);
	attributes->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attributes->sample_id_all = 1;
	attributes->use_clockid = 1;
	attributes->clockid = CLOCK_MONOTONIC;
	attributes->watermark = 1;
	attributes->wakeup_watermark = options->ring_bytes / 4;
	rings->tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	choose_targets(rings, capture->options);

	rings->cpus = g_new0(struct perf_ring, perf_cpu_count());
	while (rings->cpu_count < perf_cpu_count()) {
		struct perf_ring *ring = &rings->cpus[rings->cpu_count];

		*ring = (struct perf_ring){
			{ .drain = drain }, rings, rings->cpu_count++, NULL, g_array_new(FALSE, FALSE, sizeof(int))
		};
		if (open_cpu(rings, ring)) {
			code = ring->control ? 0 : code;
		} else if (errno != ENODEV) {
			code = errno;
			break;
		} else if (code) {
			code = ENODEV; /* this CPU is offline; so far, all are */
		}
	}
	if (!code)
		return rings;

	perf_rings_close(rings);
	errno = code;
	return NULL;
}

void perf_rings_close(PerfRings *rings)
{
	if (!rings)
		return;
	for (guint cpu = 0; cpu < rings->cpu_count; cpu++) {
		struct perf_ring *ring = &rings->cpus[cpu];

		if (ring->control) {
			g_ptr_array_remove_fast(rings->capture->feeds, &ring->feed);
			munmap(ring->control, mapped_bytes(rings));
		}
		close_events(ring, 0);
		g_array_unref(ring->fds);
	}
	g_array_unref(rings->tids);
	g_free(rings->cpus);
	g_free(rings);
}

void perf_rings_disable(PerfRings *rings)
{
	for (guint cpu = 0; cpu < rings->cpu_count; cpu++)
		for (guint i = 0; i < rings->cpus[cpu].fds->len; i++)
			ioctl(g_array_index(rings->cpus[cpu].fds, int, i), PERF_EVENT_IOC_DISABLE, 0);
}
