// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/capture/backend.h"
#include "daemon/capture/clock.h"
#include "daemon/capture/feed.h"
#include "daemon/capture/side_band.h"
#include "lib/error.h"

/* A ring holds about a second of samples of this size. */
#define TYPICAL_SAMPLE_BYTES  512
#define TYPICAL_COPY_BYTES    8192
#define MAX_CHOSEN_RING_BYTES (4U << 20)

/* Where rings fill as fast as we drain them, the next flush goes on from there. */
#define MAX_FLUSH_NS (10 * NS_PER_SECOND)

static gboolean set_rate(struct event *event, const struct capture_options *options, guint event_count, GError **error)
{
	struct kstrobe_source *source = &event->source;
	gboolean is_timer = source->type == KSTROBE_SOURCE_TIMER;

	source->budget_ppm = MAX(1, (options->budget_ppm ?: KSTROBE_DEFAULT_BUDGET_PPM) / event_count);
	if ((is_timer || source->type == KSTROBE_SOURCE_COUNT) && !options->idle)
		source->flags |= KSTROBE_SOURCE_EXCLUDE_IDLE;
	if (source->type == KSTROBE_SOURCE_PROBE && !source->period)
		source->period = 1;
	if (source->type == KSTROBE_SOURCE_COUNT || source->period)
		return TRUE;

	if (options->period)
		source->period = options->period;
	else if (options->frequency_hz)
		source->frequency_hz = options->frequency_hz;
	else if (event_is_wait(event))
		source->frequency_hz = options->default_wait_frequency_hz ?: options->default_frequency_hz;
	else if (is_timer || event_needs_pmu(event))
		source->frequency_hz = options->default_frequency_hz;
	else
		source->period = 1;

	if (is_timer && source->period && source->period < NS_PER_SECOND / KSTROBE_MAX_FREQUENCY_HZ)
		return error_usage(error,
				   "the timer's period is in nanoseconds, and must be at least %" G_GUINT64_FORMAT,
				   NS_PER_SECOND / KSTROBE_MAX_FREQUENCY_HZ);
	return TRUE;
}

guint32 capture_ring_bytes(const struct capture_options *options)
{
	guint32 user_frames = options->user_frames ?: KSTROBE_DEFAULT_USER_FRAMES;
	guint64 sample_bytes = TYPICAL_SAMPLE_BYTES + (options->copy_stacks ? TYPICAL_COPY_BYTES : 0);
	/* Several of the deepest stacks, in any case. */
	guint64 bytes = 4 * ((user_frames + KSTROBE_MAX_KERNEL_FRAMES) * sizeof(guint64) +
			     (options->copy_stacks ? KSTROBE_MAX_STACK_BYTES : 0));

	if (options->ring_bytes)
		return options->ring_bytes;
	for (guint i = 0; i < options->events->len; i++) {
		struct event event = g_array_index(options->events, struct event, i);

		set_rate(&event, options, options->events->len, NULL);
		/* Each waiting thread has that frequency. */
		bytes += event.source.frequency_hz && !event_is_wait(&event) ? event.source.frequency_hz * sample_bytes
									     : MAX_CHOSEN_RING_BYTES;
	}
	return 1U << g_bit_storage(CLAMP(bytes, KSTROBE_MIN_RING_BYTES, MAX_CHOSEN_RING_BYTES) - 1);
}

char *capture_cgroup_folder(const char *path)
{
	/* /proc/PID/cgroup and systemd name cgroups from the mount point on. */
	g_autofree char *mounted = g_build_filename("/sys/fs/cgroup", path, NULL);

	return g_strdup(*path && g_file_test(mounted, G_FILE_TEST_IS_DIR) && *path != '.' ? mounted : path);
}

static gboolean open_cgroup(Capture *capture, const char *name, GError **error)
{
	g_autofree char *path = capture_cgroup_folder(name);
	struct statfs file_system;
	int fd;

	if (capture->cgroup_count == KSTROBE_MAX_CGROUPS)
		return error_usage(error, "at most %d cgroups can be sampled at once", KSTROBE_MAX_CGROUPS);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0)
		capture->cgroup_fds[capture->cgroup_count++] = fd;
	if (fd < 0 || fstatfs(fd, &file_system))
		return error_errno(error, "cannot open the cgroup %s", path);
	if (file_system.f_type != CGROUP2_SUPER_MAGIC)
		return error_failed(error, "%s is not a cgroup; name a folder of the cgroup2 file system", path);
	return TRUE;
}

/* The side band comes first, so that no change falls between it and /proc. */
static void learn_processes(Capture *capture)
{
	const struct capture_options *options = capture->options;

	capture->side_band = side_band_open(capture);
	if (!options->pids->len || options->cgroups)
		processes_load_all(capture->processes);
	for (guint i = 0; i < options->pids->len; i++)
		processes_load(capture->processes, g_array_index(options->pids, pid_t, i));
}

static gboolean try_backend(Capture *capture, const struct backend *backend, const GArray *events, GError **error)
{
	g_array_set_size(capture->events, 0);
	g_array_append_vals(capture->events, events->data, events->len);
	for (guint i = 0; i < events->len; i++)
		if (!set_rate(&g_array_index(capture->events, struct event, i), capture->options, events->len, error))
			return FALSE;

	capture->backend = backend;
	if (backend->start(capture, error))
		return TRUE;

	backend->destroy(capture);
	capture->backend = NULL;
	g_ptr_array_set_size(capture->feeds, 0);
	return FALSE;
}

/* What to take on a machine without a PMU. NULL if that would change nothing. */
static GArray *lesser_events(const GArray *wanted)
{
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
	gboolean differs = FALSE;

	for (guint i = 0; i < wanted->len; i++) {
		struct event event = g_array_index(wanted, struct event, i);

		differs |= event.need != EVENT_REQUIRED;
		if (event.need == EVENT_OR_TIMER)
			event_parse("timer", &event, NULL);
		if (event.need != EVENT_OPTIONAL)
			g_array_append_val(events, event);
	}
	return differs ? g_steal_pointer(&events) : NULL;
}

static gboolean choose_events(Capture *capture, const struct backend *backend, GError **error)
{
	g_autoptr(GArray) lesser = lesser_events(capture->options->events);
	g_autoptr(GError) refusal = NULL;

	if (try_backend(capture, backend, capture->options->events, &refusal))
		return TRUE;
	if (lesser && g_error_matches(refusal, KSTROBE_ERROR, KSTROBE_ERROR_UNSUPPORTED))
		return try_backend(capture, backend, lesser, error);
	g_propagate_error(error, g_steal_pointer(&refusal));
	return FALSE;
}

static const char *find_need_of_module(const struct capture_options *options)
{
	if (options->cgroups && options->cgroups[1])
		return "sampling several cgroups";
	for (guint i = 0; !options->needs_module && i < options->events->len; i++)
		if (event_needs_module(&g_array_index(options->events, struct event, i)))
			return g_array_index(options->events, struct event, i).profiler;
	return options->needs_module;
}

static gboolean choose_backend(Capture *capture, GError **error)
{
	const char *source = capture->options->source;
	const char *needy = find_need_of_module(capture->options);
	g_autoptr(GError) refusal = NULL;

	if (!g_strcmp0(source, SOURCE_PERF))
		return needy ? error_failed(error, "%s needs the module; leave out --source perf", needy)
			     : choose_events(capture, &perf_backend, error);
	if (source || needy)
		return choose_events(capture, &module_backend, error);

	if (choose_events(capture, &module_backend, &refusal))
		return TRUE;
	if (g_error_matches(refusal, KSTROBE_ERROR, KSTROBE_ERROR_NO_MODULE)) {
		notice("using perf events in place of the module: %s", refusal->message);
		return choose_events(capture, &perf_backend, error);
	}
	g_propagate_error(error, g_steal_pointer(&refusal));
	return FALSE;
}

Capture *capture_start(const struct capture_options *options, Processes *processes, struct capture_handlers handlers,
		       GError **error)
{
	Capture *capture = g_new(Capture, 1);

	*capture = (Capture){
		.options = options,
		.events = g_array_new(FALSE, FALSE, sizeof(struct event)),
		.probes = options->probes ? g_ptr_array_ref(options->probes) : NULL,
		.attached = g_ptr_array_new(),
		.handlers = handlers,
		.processes = processes,
		.feeds = g_ptr_array_new(),
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
	};
	if (capture->epoll_fd < 0) {
		error_errno(error, "cannot make an epoll descriptor");
		goto destroy;
	}
	for (char **cgroup = options->cgroups; cgroup && *cgroup; cgroup++)
		if (!open_cgroup(capture, *cgroup, error))
			goto destroy;
	if (!choose_backend(capture, error))
		goto destroy;

	if (!options->ignores_processes)
		learn_processes(capture);
	capture->options = NULL;
	return capture;

destroy:
	capture_destroy(capture);
	return NULL;
}

void capture_destroy(Capture *capture)
{
	if (capture->backend)
		capture->backend->destroy(capture);
	side_band_close(capture->side_band);
	while (capture->cgroup_count)
		close(capture->cgroup_fds[--capture->cgroup_count]);
	if (capture->epoll_fd >= 0)
		close(capture->epoll_fd);
	g_ptr_array_unref(capture->feeds);
	g_ptr_array_unref(capture->attached);
	g_clear_pointer(&capture->probes, g_ptr_array_unref);
	g_array_unref(capture->events);
	g_free(capture);
}

const char *capture_source(const Capture *capture)
{
	return capture->backend->name;
}

const GArray *capture_events(const Capture *capture)
{
	return capture->events;
}

Programs *capture_programs(const Capture *capture)
{
	return capture->programs;
}

Cgroups *capture_cgroups(const Capture *capture)
{
	return side_band_cgroups(capture->side_band);
}

void capture_watch(Capture *capture, int fd)
{
	/* By edge, since a perf event whose task has ended is ready for ever. Unwatched, a ring is drained on time. */
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLPRI | EPOLLET };

	epoll_ctl(capture->epoll_fd, EPOLL_CTL_ADD, fd, &wanted);
}

gboolean capture_wait(Capture *capture, int timeout_ms, int stop_fd)
{
	struct pollfd waits[] = { { .fd = capture->epoll_fd, .events = POLLIN }, { .fd = stop_fd, .events = POLLIN } };
	struct epoll_event ready[64];

	if (poll(waits, G_N_ELEMENTS(waits), timeout_ms) <= 0)
		return TRUE;
	if (waits[0].revents)
		epoll_wait(capture->epoll_fd, ready, G_N_ELEMENTS(ready), 0);
	return !waits[1].revents;
}

/*
 * A record from before the limit can be unfinished yet, but then its thread is still writing it, and whatever that
 * thread does next comes after the limit. So no thread's records are delivered out of order.
 */
guint64 capture_drain(Capture *capture)
{
	guint64 limit_ns;

	capture->backend->refresh(capture);
	limit_ns = clock_now_ns();
	feeds_drain(capture->feeds, limit_ns);
	return limit_ns;
}

static void flush(Capture *capture, gboolean is_last)
{
	guint64 deadline_ns = clock_now_ns() + MAX_FLUSH_NS;

	while (capture->backend->flush && capture->backend->flush(capture, is_last) && clock_now_ns() < deadline_ns)
		capture_drain(capture);
}

guint64 capture_flush(Capture *capture)
{
	flush(capture, FALSE);
	return capture_drain(capture);
}

guint64 capture_finish(Capture *capture)
{
	guint64 end_ns;

	/* Stopping takes a while, in which nothing is sampled. */
	flush(capture, TRUE);
	end_ns = clock_now_ns();
	capture->backend->stop(capture);
	capture_drain(capture);
	return end_ns;
}

void capture_stats(Capture *capture, guint event, struct kstrobe_stats *stats)
{
	*stats = (struct kstrobe_stats){ .size = sizeof(*stats), .source = event };
	capture->backend->stats(capture, event, stats);
}

const Probe *capture_find_probe(const Capture *capture, const struct kstrobe_sample *sample)
{
	const struct kstrobe_probe_hit *hit = sample_section(sample, KSTROBE_SECTION_PROBE, sizeof(*hit));

	return hit && hit->probe < capture->attached->len ? capture->attached->pdata[hit->probe] : NULL;
}

void capture_probe_stats(Capture *capture, const Probe *probe, struct kstrobe_probe_stats *stats)
{
	*stats = (struct kstrobe_probe_stats){ .size = sizeof(*stats), .probe = probe->index };
	if (probe->index >= 0)
		capture->backend->probe_stats(capture, stats);
}

gboolean capture_saw_all_changes(Capture *capture)
{
	return side_band_was_whole(capture->side_band);
}

const char *capture_loss_name(guint cause)
{
	static const char *const names[KSTROBE_LOSS_CAUSES] = {
		[KSTROBE_LOSS_RING_FULL] = "ring_full",
		[KSTROBE_LOSS_BAD_TAIL] = "bad_tail",
		[KSTROBE_LOSS_NESTED] = "nested",
		[KSTROBE_LOSS_NO_PMU] = "no_counter",
		[KSTROBE_LOSS_PMU_LIMIT] = "perf_rate_limit",
		[KSTROBE_LOSS_NO_MEMORY] = "no_memory",
		[KSTROBE_LOSS_NO_SLOT] = "too_many_threads",
		[KSTROBE_LOSS_OTHER] = "other",
	};

	return names[cause];
}
