// SPDX-License-Identifier: GPL-2.0
/* Samples from perf_event_open(), for hosts that can load no module, dressed as the module's. */
#include <errno.h>
#include <string.h>

#include "daemon/capture/clock.h"
#include "daemon/capture/perf_sample.h"
#include "daemon/capture/side_band.h"
#include "daemon/capture/thread_names.h"
#include "daemon/maps/procfs.h"
#include "lib/error.h"

/* With the side band's, this is within what an unprivileged user may lock. */
#define SMALL_RING_BYTES (256U << 10)
/* perf gives each copy of a stack its full room, however little is used. */
#define COPYING_RING_BYTES (4U << 20)

struct perf_event {
	struct perf *perf;
	guint16 index;
	guint64 weight; /* of the last sample */
	gboolean has_weights;
	PerfRings *rings;
	struct kstrobe_stats stats;
};

struct perf {
	Capture *capture;
	struct perf_event events[KSTROBE_MAX_SOURCES];
	ThreadNames *names;
	guint64 max_frames;
	gboolean *online; /* by CPU */
	guint64 checked_cpus_ns;
	gboolean copy_stacks;
	gboolean has_cgroups;
	guint64 sample[PERF_SAMPLE_MAX_BYTES / sizeof(guint64)];
};

static guint64 read_number(const char *path, guint64 otherwise)
{
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoull(text, NULL, 10) : otherwise;
}

static void on_sample(struct perf_event *event, const struct perf_event_header *record, guint cpu)
{
	const struct perf_identity *identity = (const void *)(record + 1);
	struct perf *perf = event->perf;
	struct kstrobe_sample *sample = (struct kstrobe_sample *)perf->sample;
	const guint64 *field = (const guint64 *)(identity + 1);
	gboolean visible = (pid_t)identity->pid > 0;

	if (event->has_weights)
		event->weight = *field++;
	*sample = (struct kstrobe_sample){
		.record = { .type = KSTROBE_RECORD_SAMPLE, .source = event->index, .time_ns = identity->time_ns },
		.weight = event->weight,
		.task = { .pid = visible ? identity->pid : 0, .tid = visible ? identity->tid : 0 },
		/* The last of the fields that we ask for. */
		.cgroup_id = perf->has_cgroups ? ((const guint64 *)record)[record->size / sizeof(guint64) - 1] : 0,
	};
	g_strlcpy(sample->task.name, thread_names_get(perf->names, identity->tid), sizeof(sample->task.name));
	perf_sample_convert(sample, field, perf->copy_stacks, perf->max_frames);

	event->stats.kept.samples++;
	event->stats.kept.weight += sample->weight;
	perf->capture->handlers.sample(perf->capture->handlers.data, sample, cpu);
}

static void on_record(void *data, const struct perf_event_header *record, guint64 time_ns G_GNUC_UNUSED, guint cpu)
{
	struct perf_event *event = data;

	if (record->type == PERF_RECORD_SAMPLE) {
		on_sample(event, record, cpu);
	} else if (record->type == PERF_RECORD_LOST) {
		guint64 count = ((const struct perf_lost_record *)record)->count;

		event->stats.lost[KSTROBE_LOSS_RING_FULL].samples += count;
		event->stats.lost[KSTROBE_LOSS_RING_FULL].weight += count * event->weight;
	} else if (record->type == PERF_RECORD_THROTTLE) {
		event->stats.lost[KSTROBE_LOSS_PMU_LIMIT].samples++;
	} else {
		thread_names_follow(event->perf->names, record);
	}
}

static struct perf_event_attr describe(const struct kstrobe_source *source)
{
	gboolean is_timer = source->type == KSTROBE_SOURCE_TIMER;

	return (struct perf_event_attr){
		.type = is_timer ? PERF_TYPE_SOFTWARE : source->event_type,
		.config = is_timer ? PERF_COUNT_SW_CPU_CLOCK : source->event_config,
		.freq = source->frequency_hz != 0,
		.sample_period = source->frequency_hz ?: source->period,
		/* Asked for its period, a software event with a fixed one would sample every event. */
		.sample_type = source->frequency_hz ? PERF_SAMPLE_PERIOD : 0,
		.exclude_user = !!(source->flags & KSTROBE_SOURCE_EXCLUDE_USER),
		.exclude_kernel = !!(source->flags & KSTROBE_SOURCE_EXCLUDE_KERNEL),
		.exclude_hv = !!(source->flags & KSTROBE_SOURCE_EXCLUDE_KERNEL),
		.exclude_idle = !!(source->flags & KSTROBE_SOURCE_EXCLUDE_IDLE),
		.pinned = 1,
		.comm = 1,
		.task = 1,
	};
}

static gboolean open_refused(const struct event *event, int code, GError **error)
{
	guint64 max_rate = read_number("/proc/sys/kernel/perf_event_max_sample_rate", G_MAXUINT64);

	if (code == EACCES || code == EPERM)
		return error_failed(
			error,
			"no permission to sample with perf events; run as root, or profile a command of your own "
			"(kernel.perf_event_paranoid must then be 2 or less)");
	if (code == EINVAL && event->source.frequency_hz > max_rate)
		return error_failed(error,
				    "kernel.perf_event_max_sample_rate allows only %" G_GUINT64_FORMAT " Hz; lower -F",
				    max_rate);
	return event_refused(event, code, error);
}

/* An unprivileged user may lock only so much. */
static PerfRings *open_rings(const struct perf *perf, struct perf_rings_options options)
{
	PerfRings *rings;

	while (!(rings = perf_rings_open(perf->capture, &options)) && errno == EPERM &&
	       options.ring_bytes > SMALL_RING_BYTES)
		options.ring_bytes = MAX(options.ring_bytes / 4, SMALL_RING_BYTES);
	return rings;
}

static gboolean open_event(struct perf *perf, guint index, GError **error)
{
	struct event *event = &g_array_index(perf->capture->events, struct event, index);
	struct perf_event *opened = &perf->events[index];
	struct perf_rings_options options = {
		.attributes = describe(&event->source),
		.ring_bytes = perf->capture->options->ring_bytes
				      ?: perf->copy_stacks ? COPYING_RING_BYTES
							   : SMALL_RING_BYTES,
		.handler = on_record,
		.handler_data = opened,
	};

	if (event->source.type == KSTROBE_SOURCE_SWITCH)
		return error_failed(error, "%s needs the module; with --source perf there is -e context-switches",
				    event->name);

	*opened = (struct perf_event){
		.perf = perf, .index = index, .weight = event->source.period, .has_weights = options.attributes.freq
	};
	perf_sample_ask(&options.attributes, perf->copy_stacks);
	if (perf->has_cgroups)
		options.attributes.sample_type |= PERF_SAMPLE_CGROUP;
	opened->rings = open_rings(perf, options);
	if (!opened->rings && errno == EACCES && !options.attributes.exclude_kernel &&
	    !options.attributes.exclude_user) {
		options.attributes.exclude_kernel = options.attributes.exclude_hv = 1;
		opened->rings = open_rings(perf, options);
		if (opened->rings)
			g_strlcat(event->name, ":u", sizeof(event->name));
	}
	return opened->rings || open_refused(event, errno, error);
}

static gboolean cpu_is_online(guint cpu)
{
	g_autofree char *path = g_strdup_printf("/sys/devices/system/cpu/cpu%u/online", cpu);

	return read_number(path, TRUE) != 0;
}

static gboolean perf_start(Capture *capture, GError **error)
{
	struct perf *perf = capture->state = g_new0(struct perf, 1);
	const GArray *pids = capture->options->pids;

	perf->capture = capture;
	perf->copy_stacks = capture->options->copy_stacks;
	perf->has_cgroups = cgroups_match_perf();
	perf->names = thread_names_create();
	perf->max_frames = read_number("/proc/sys/kernel/perf_event_max_stack", PERF_MAX_STACK_DEPTH);
	perf->online = g_new(gboolean, perf_cpu_count());
	for (guint cpu = 0; cpu < perf_cpu_count(); cpu++)
		perf->online[cpu] = cpu_is_online(cpu);

	for (guint i = 0; i < pids->len; i++)
		if (procfs_has_ended(g_array_index(pids, pid_t, i)))
			return error_failed(error, "cannot follow pid %d: %s", g_array_index(pids, pid_t, i),
					    g_strerror(ESRCH));
	for (guint i = 0; i < capture->events->len; i++)
		if (!open_event(perf, i, error))
			return FALSE;
	return TRUE;
}

/* Nothing announces a CPU here, so one that goes and comes back between two looks is missed. */
static void perf_refresh(Capture *capture)
{
	struct perf *perf = capture->state;
	guint64 now_ns = clock_now_ns();

	if (now_ns - perf->checked_cpus_ns < NS_PER_SECOND)
		return;
	perf->checked_cpus_ns = now_ns;

	for (guint cpu = 0, count = perf_cpu_count(); cpu < count; cpu++) {
		gboolean was_online = perf->online[cpu];

		perf->online[cpu] = cpu_is_online(cpu);
		if (was_online || !perf->online[cpu])
			continue;
		side_band_follow_cpu(capture->side_band, cpu);
		for (guint i = 0; i < capture->events->len; i++)
			if (!perf_rings_follow_cpu(perf->events[i].rings, cpu))
				perf->events[i].stats.lost[KSTROBE_LOSS_NO_PMU].samples++;
	}
}

static void perf_stats(Capture *capture, guint event, struct kstrobe_stats *stats)
{
	const struct perf *perf = capture->state;

	*stats = perf->events[event].stats;
}

static void perf_stop(Capture *capture)
{
	struct perf *perf = capture->state;

	for (guint i = 0; i < capture->events->len; i++)
		perf_rings_disable(perf->events[i].rings);
	perf->checked_cpus_ns = clock_now_ns();
}

static void perf_destroy(Capture *capture)
{
	struct perf *perf = capture->state;

	for (guint i = 0; i < capture->events->len; i++)
		perf_rings_close(perf->events[i].rings);
	thread_names_destroy(perf->names);
	g_free(perf->online);
	g_free(perf);
}

const struct backend perf_backend = {
	.name = SOURCE_PERF,
	.start = perf_start,
	.refresh = perf_refresh,
	.stats = perf_stats,
	.stop = perf_stop,
	.destroy = perf_destroy,
};
