// SPDX-License-Identifier: GPL-2.0
/* Samples from /dev/kstrobe. */
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/capture/backend.h"
#include "daemon/capture/device.h"
#include "daemon/capture/handshake.h"
#include "daemon/capture/module_ring.h"
#include "daemon/capture/side_band.h"
#include "lib/error.h"

struct module {
	int fd;
	guint32 ring_bytes;
	guint probe_source;
	guint cpu_count;
	struct module_cpu {
		struct module_ring ring;
		guint32 generation;
	} * cpus;
};

/* The module has one source for all probes. It is that of the first of their events, which come after all others. */
static guint find_probe_source(const GArray *events)
{
	guint index = 0;

	while (index < events->len && g_array_index(events, struct event, index).source.type != KSTROBE_SOURCE_PROBE)
		index++;
	return index;
}

/* An upgrade leaves the old module loaded, which serves for all that it knows. */
static gboolean check_features(const Capture *capture, const struct kstrobe_hello *hello, GError **error)
{
	for (guint i = 0; i < capture->events->len; i++) {
		const struct event *event = &g_array_index(capture->events, struct event, i);

		if (event_features(event) & ~hello->features)
			return error_failed(error,
					    "the loaded module, %s, is too old for the profiler %s; run " DEVICE_RELOAD,
					    hello->version, event->profiler);
	}
	return TRUE;
}

static gboolean configure(Capture *capture, GError **error)
{
	struct module *module = capture->state;
	struct kstrobe_config config = {
		.size = sizeof(config),
		.flags = KSTROBE_CONFIG_HOLD_PROGRAMS | (capture->options->copy_stacks ? KSTROBE_CONFIG_COPY_STACK : 0),
		.ring_bytes = capture_ring_bytes(capture->options),
		.user_frames = capture->options->user_frames,
	};

	module->ring_bytes = config.ring_bytes;
	if (ioctl(module->fd, KSTROBE_IOC_CONFIGURE, &config))
		return error_errno(error,
				   "the module refuses rings of %u bytes for stacks this deep; raise --ring-size",
				   config.ring_bytes);

	module->probe_source = find_probe_source(capture->events);
	for (guint i = 0; i < MIN(capture->events->len, module->probe_source + 1); i++) {
		const struct event *event = &g_array_index(capture->events, struct event, i);
		struct kstrobe_source source = event->source;

		if (i == module->probe_source)
			source.budget_ppm *= capture->events->len - i;
		if (ioctl(module->fd, KSTROBE_IOC_ADD_SOURCE, &source) < 0)
			return event_refused(event, errno, error);
	}
	return TRUE;
}

static int add_filter(const struct module *module, guint32 type, int value)
{
	struct kstrobe_filter filter = { .size = sizeof(filter), .type = type, .value = value };

	return ioctl(module->fd, KSTROBE_IOC_ADD_FILTER, &filter);
}

static gboolean add_filters(Capture *capture, GError **error)
{
	const GArray *pids = capture->options->pids;

	for (guint i = 0; i < pids->len; i++)
		if (add_filter(capture->state, KSTROBE_FILTER_PROCESS, g_array_index(pids, pid_t, i)))
			return error_errno(error, "cannot follow pid %d", g_array_index(pids, pid_t, i));
	for (guint i = 0; i < capture->cgroup_count; i++)
		if (add_filter(capture->state, KSTROBE_FILTER_CGROUP, capture->cgroup_fds[i]))
			return error_errno(error, "cannot follow the cgroup %s", capture->options->cgroups[i]);
	return TRUE;
}

/* With one missing, calls would be lost unseen. But an arrival, which may be any instruction, is only a check. */
static gboolean add_exits(const struct module *module, const Probe *probe, GError **error)
{
	struct kstrobe_exit request;

	for (guint i = 0; probe_exit_at(probe, i, &request); i++)
		if (ioctl(module->fd, KSTROBE_IOC_ADD_EXIT, &request) &&
		    (request.type != KSTROBE_EXIT_ARRIVAL || errno != EOPNOTSUPP))
			return probe_refused(probe, errno, error);
	return TRUE;
}

/* Where all are optional and none can be had, the last refusal says why. */
static gboolean add_probes(Capture *capture, GError **error)
{
	const struct module *module = capture->state;

	g_ptr_array_set_size(capture->attached, 0);
	for (guint i = 0; capture->probes && i < capture->probes->len; i++) {
		Probe *probe = capture->probes->pdata[i];
		gboolean is_last_hope = i + 1 == capture->probes->len && !capture->attached->len;
		struct kstrobe_probe request = probe_request(probe);

		request.source = module->probe_source;
		errno = EOPNOTSUPP;
		probe->index = probe_doubt(probe) ? -1 : ioctl(module->fd, KSTROBE_IOC_ADD_PROBE, &request);
		if (probe->index >= 0) {
			g_ptr_array_add(capture->attached, probe);
			if (!add_exits(module, probe, error))
				return FALSE;
		} else if (!probe->is_optional || is_last_hope || (errno != ENOENT && errno != EOPNOTSUPP)) {
			return probe_refused(probe, errno, error);
		}
	}
	return TRUE;
}

static gboolean map_ring(Capture *capture, guint cpu, GError **error)
{
	struct module *module = capture->state;
	struct module_ring *ring = &module->cpus[cpu].ring;
	void *control, *data;

	control = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, module->fd, KSTROBE_MMAP_CONTROL(cpu));
	if (control == MAP_FAILED)
		return error_errno(error, "cannot map the ring of CPU %u", cpu);
	data = mmap(NULL, (gsize)2 * module->ring_bytes, PROT_READ, MAP_SHARED, module->fd, KSTROBE_MMAP_DATA(cpu));
	if (data == MAP_FAILED) {
		error_errno(error, "cannot map the ring of CPU %u", cpu);
		munmap(control, getpagesize());
		return FALSE;
	}

	*ring = (struct module_ring){
		.feed.drain = module_ring_drain,
		.control = control,
		.data = data,
		.bytes = module->ring_bytes,
		.cpu = cpu,
		.source_count = capture->events->len,
		.handlers = capture->handlers,
	};
	g_ptr_array_add(capture->feeds, &ring->feed);
	return TRUE;
}

static gboolean follow_cpus(Capture *capture, GError **error)
{
	struct module *module = capture->state;

	for (guint cpu = 0; cpu < module->cpu_count; cpu++) {
		struct kstrobe_cpu_state state = { .size = sizeof(state), .cpu = cpu };

		if (ioctl(module->fd, KSTROBE_IOC_CPU_STATE, &state))
			return error_errno(error, "cannot ask the module about CPU %u", cpu);
		if ((state.flags & KSTROBE_CPU_HAS_RING) && !module->cpus[cpu].ring.data &&
		    !map_ring(capture, cpu, error))
			return FALSE;
		if (state.generation != module->cpus[cpu].generation && capture->side_band)
			side_band_follow_cpu(capture->side_band, cpu);
		module->cpus[cpu].generation = state.generation;
	}
	return TRUE;
}

static gboolean start_refused(GError **error)
{
	if (errno == EBUSY || errno == ENOENT) {
		g_set_error(
			error, KSTROBE_ERROR, KSTROBE_ERROR_UNSUPPORTED, "%s; ask for fewer events, or use -e timer",
			errno == EBUSY ? "the PMU has too few free counters" : "not every CPU can sample these events");
		return FALSE;
	}
	if (errno == ENOMEM)
		return error_failed(error, "there is not enough memory for the rings; lower --ring-size");
	return error_errno(error, "the module cannot start sampling");
}

static gboolean module_start(Capture *capture, GError **error)
{
	struct module *module = capture->state = g_new0(struct module, 1);
	struct kstrobe_hello hello;

	module->fd = device_open(&hello, error);
	if (module->fd < 0)
		return FALSE;
	capture->programs = programs_create(module->fd);
	module->cpu_count = hello.cpu_count;
	module->cpus = g_new0(struct module_cpu, hello.cpu_count);

	if (!check_features(capture, &hello, error) || !configure(capture, error) || !add_filters(capture, error) ||
	    !add_probes(capture, error))
		return FALSE;
	if (ioctl(module->fd, KSTROBE_IOC_START))
		return start_refused(error);
	capture_watch(capture, module->fd);
	return follow_cpus(capture, error);
}

static void module_refresh(Capture *capture)
{
	const struct module *module = capture->state;
	struct pollfd news = { .fd = module->fd, .events = POLLPRI };
	g_autoptr(GError) error = NULL;

	/* A ring that stays unmapped fills up, and its losses are counted. */
	if (poll(&news, 1, 0) > 0 && (news.revents & POLLPRI) && !follow_cpus(capture, &error))
		notice("%s", error->message);
}

static gboolean module_flush(Capture *capture, gboolean is_last)
{
	const struct module *module = capture->state;
	struct kstrobe_flush flush = { .size = sizeof(flush), .flags = is_last ? KSTROBE_FLUSH_LAST : 0 };

	return ioctl(module->fd, KSTROBE_IOC_FLUSH, &flush) > 0;
}

static void module_stats(Capture *capture, guint event, struct kstrobe_stats *stats)
{
	const struct module *module = capture->state;

	if (event <= module->probe_source)
		ioctl(module->fd, KSTROBE_IOC_STATS, stats);
}

static void module_probe_stats(Capture *capture, struct kstrobe_probe_stats *stats)
{
	const struct module *module = capture->state;

	ioctl(module->fd, KSTROBE_IOC_PROBE_STATS, stats);
}

static void module_stop(Capture *capture)
{
	const struct module *module = capture->state;

	ioctl(module->fd, KSTROBE_IOC_STOP);
}

static void module_destroy(Capture *capture)
{
	struct module *module = capture->state;

	for (guint cpu = 0; cpu < module->cpu_count; cpu++) {
		const struct module_ring *ring = &module->cpus[cpu].ring;

		if (!ring->data)
			continue;
		munmap(ring->control, getpagesize());
		munmap((void *)ring->data, (gsize)2 * ring->bytes);
	}
	if (module->fd >= 0) {
		programs_detach(capture->programs);
		g_clear_pointer(&capture->programs, programs_unref);
		close(module->fd);
	}
	g_free(module->cpus);
	g_free(module);
}

const struct backend module_backend = {
	.name = SOURCE_MODULE,
	.start = module_start,
	.refresh = module_refresh,
	.flush = module_flush,
	.stats = module_stats,
	.probe_stats = module_probe_stats,
	.stop = module_stop,
	.destroy = module_destroy,
};
