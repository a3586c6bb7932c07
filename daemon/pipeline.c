// SPDX-License-Identifier: GPL-2.0
#include "daemon/pipeline.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/unwind/unwinder.h"
#include "daemon/window_profile.h"
#include "lib/batch.h"
#include "lib/error.h"

/* Often enough to find a process's files while it lives, and seldom enough that waking up costs little. */
#define DRAIN_INTERVAL_NS	(200 * NS_PER_MS)
#define FIRST_DRAIN_INTERVAL_NS (10 * NS_PER_MS)
#define TOTALS_INTERVAL_NS	NS_PER_SECOND
/* A window closes early at this size. */
#define MAX_WINDOW_BYTES ((gsize)32 << 20)
/* Of closed windows that wait for the batch thread. */
#define MAX_QUEUED_BYTES   (4 * MAX_WINDOW_BYTES)
#define MAX_QUEUED_WINDOWS 64

struct pipeline {
	struct window_setting setting;
	guint64 window_ns;
	guint64 start_ns;
	char *description;
	Symbolizer *symbolizer; /* NULL if raw */
	GPtrArray *sinks;
	GThread *drain_thread, *batch_thread;
	int stop_fd;
	GAsyncQueue *closed; /* of windows, and at last the pipeline itself */
	gssize queued_bytes; /* atomic */

	/* The drain thread's. */
	Capture *capture;
	Processes *processes;
	ModuleHistory *modules;
	Unwinder *unwinder; /* NULL where frame pointers must do */
	Window *window;
	struct kstrobe_stats reported[KSTROBE_MAX_SOURCES]; /* as of the last window that was queued */
	guint64 dropped_samples;

	GMutex totals_lock;
	struct pipeline_totals totals;
};

static void add_to_window(void *data, const struct kstrobe_sample *sample, guint cpu, const struct process *process)
{
	Pipeline *pipeline = data;

	window_add(pipeline->window, sample, pipeline->setting.label_cpus ? cpu : 0, process, pipeline->setting.finder);
}

static void on_sample(void *data, const struct kstrobe_sample *sample, guint cpu)
{
	Pipeline *pipeline = data;
	const struct process *process = sample->user_frames ? processes_find(pipeline->processes, sample) : NULL;

	if (process && G_UNLIKELY(process->space->has_jit_memory))
		jit_reader_note_sample(pipeline->setting.jit_reader, process, sample);
	if (process && pipeline->unwinder)
		unwinder_add(pipeline->unwinder, sample, cpu, process);
	else
		add_to_window(pipeline, sample, cpu, process);
}

static void on_record(void *data, const struct kstrobe_record *record)
{
	Pipeline *pipeline = data;

	if (record->type == KSTROBE_RECORD_PYTHON_CODE && pipeline->unwinder)
		unwinder_add_python_code(pipeline->unwinder, record);
}

static void update_totals(Pipeline *pipeline, guint64 now_ns)
{
	struct pipeline_totals totals = { .duration_ns = now_ns - pipeline->start_ns,
					  .lost = pipeline->dropped_samples };
	struct kstrobe_stats stats;

	for (guint i = 0; i < pipeline->setting.events->len; i++) {
		capture_stats(pipeline->capture, i, &stats);
		totals.samples += stats.kept.samples;
		totals.throttled += stats.throttled;
		totals.cost_ns += stats.cost_ns;
		for (guint cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++)
			totals.lost += stats.lost[cause].samples;
	}
	totals.samples -= pipeline->dropped_samples;

	g_mutex_lock(&pipeline->totals_lock);
	totals.batches = pipeline->totals.batches;
	pipeline->totals = totals;
	g_mutex_unlock(&pipeline->totals_lock);
}

static void note_losses(Pipeline *pipeline, Window *window)
{
	for (guint i = 0; i < pipeline->setting.events->len; i++) {
		struct kstrobe_stats now, *before = &pipeline->reported[i], *change = &window->stats[i];

		capture_stats(pipeline->capture, i, &now);
		change->throttled = now.throttled - before->throttled;
		for (guint cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++) {
			change->lost[cause].samples = now.lost[cause].samples - before->lost[cause].samples;
			change->lost[cause].weight = now.lost[cause].weight - before->lost[cause].weight;
		}
		*before = now;
	}
}

/* The next window takes over its time and its losses, so that all batches together still account for everything. */
static void drop_window(Pipeline *pipeline, Window *dropped, Window *next)
{
	next->start_ns = dropped->start_ns;
	next->start_unix_ns = dropped->start_unix_ns;
	memcpy(next->backlog, dropped->backlog, sizeof(next->backlog));

	for (guint i = 0; i < dropped->entries->len; i++) {
		const struct window_entry *entry = &g_array_index(dropped->entries, struct window_entry, i);
		struct kstrobe_tally *backlog = &next->backlog[window_key(dropped, i)->record.source];

		backlog->samples += entry->samples;
		backlog->weight += entry->weight;
		pipeline->dropped_samples += entry->samples;
	}
	window_destroy(dropped);
}

static void close_window(Pipeline *pipeline, guint64 now_ns, gboolean is_last)
{
	Window *window = pipeline->window;
	gboolean behind = g_async_queue_length(pipeline->closed) >= MAX_QUEUED_WINDOWS ||
			  (gsize)g_atomic_pointer_get(&pipeline->queued_bytes) >= MAX_QUEUED_BYTES;

	pipeline->window = window_create(now_ns, pipeline->processes, pipeline->setting.cgroups, pipeline->modules);
	if (behind && !is_last) {
		drop_window(pipeline, window, pipeline->window);
		return;
	}

	window->end_ns = now_ns;
	note_losses(pipeline, window);
	window->missed_changes = !capture_saw_all_changes(pipeline->capture);
	if (window->missed_changes)
		processes_sweep(pipeline->processes);
	g_atomic_pointer_add(&pipeline->queued_bytes, window->bytes);
	g_async_queue_push(pipeline->closed, window);
}

/* Drains come quickly at first, since a Python has no frames of its own until one has led to its interpreter. */
static int milliseconds_until(const Pipeline *pipeline, guint64 deadline_ns, guint64 now_ns)
{
	guint64 interval_ns = CLAMP((now_ns - pipeline->start_ns) / 4, FIRST_DRAIN_INTERVAL_NS, DRAIN_INTERVAL_NS);

	return (int)((MIN(deadline_ns - now_ns, interval_ns) + NS_PER_MS - 1) / NS_PER_MS);
}

static void *drain_windows(void *data)
{
	Pipeline *pipeline = data;
	guint64 now_ns = pipeline->start_ns, totals_ns = now_ns, window_end_ns = now_ns + pipeline->window_ns;

	while (capture_wait(pipeline->capture, milliseconds_until(pipeline, window_end_ns, now_ns),
			    pipeline->stop_fd)) {
		now_ns = capture_drain(pipeline->capture);
		jit_reader_tick(pipeline->setting.jit_reader, now_ns);
		if (pipeline->unwinder)
			unwinder_retry(pipeline->unwinder, now_ns);
		if (now_ns >= window_end_ns || pipeline->window->bytes >= MAX_WINDOW_BYTES) {
			close_window(pipeline, now_ns, FALSE);
			window_end_ns = now_ns + pipeline->window_ns;
		}
		if (now_ns - totals_ns >= TOTALS_INTERVAL_NS) {
			update_totals(pipeline, now_ns);
			totals_ns = now_ns;
		}
	}

	capture_stop(pipeline->capture);
	now_ns = capture_drain(pipeline->capture);
	if (pipeline->unwinder)
		unwinder_flush(pipeline->unwinder);
	close_window(pipeline, now_ns, TRUE);
	update_totals(pipeline, now_ns);
	g_async_queue_push(pipeline->closed, pipeline);
	return NULL;
}

static void write_batch(Pipeline *pipeline, Window *window)
{
	g_autoptr(Profile) profile = window_to_profile(window, &pipeline->setting);
	g_autoptr(GBytes) encoded = NULL;

	g_atomic_pointer_add(&pipeline->queued_bytes, -(gssize)window->bytes);
	window_destroy(window);
	if (pipeline->symbolizer)
		symbolizer_name(pipeline->symbolizer, pipeline->setting.kernel, profile);

	encoded = batch_encode(profile);
	for (guint i = 0; i < pipeline->sinks->len; i++) {
		struct sink *sink = pipeline->sinks->pdata[i];

		sink->write(sink, profile, encoded);
	}

	g_mutex_lock(&pipeline->totals_lock);
	pipeline->totals.batches++;
	g_mutex_unlock(&pipeline->totals_lock);
}

static void *write_batches(void *data)
{
	Pipeline *pipeline = data;

	for (void *window; (window = g_async_queue_pop(pipeline->closed)) != pipeline;)
		write_batch(pipeline, window);
	return NULL;
}

static char *describe(const struct window_setting *setting)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < setting->events->len; i++) {
		const struct event *event = &g_array_index(setting->events, struct event, i);

		g_string_append_printf(text, "%s%s", i ? ", " : "", event->name);
		if (event->source.frequency_hz)
			g_string_append_printf(text, " at %u Hz", event->source.frequency_hz);
		else if (event->source.period > 1)
			g_string_append_printf(text, " every %llu %s", event->source.period, event->unit);
	}
	g_string_append(text,
			g_str_equal(setting->source, SOURCE_PERF) ? " through perf events" : " through the module");
	return g_string_free(text, FALSE);
}

Pipeline *pipeline_create(const struct pipeline_options *options, GError **error)
{
	g_autoptr(Pipeline) pipeline = g_new0(Pipeline, 1);

	g_mutex_init(&pipeline->totals_lock);
	pipeline->window_ns = options->window_ns;
	pipeline->sinks = g_ptr_array_new();
	pipeline->closed = g_async_queue_new();
	pipeline->processes = processes_create();
	pipeline->symbolizer = options->raw ? NULL : symbolizer_create();
	pipeline->setting.label_cpus = options->label_cpus;
	pipeline->setting.finder = file_finder_create(pipeline->symbolizer, options->capture.copy_stacks);
	if (options->capture.copy_stacks)
		pipeline->unwinder = unwinder_create(pipeline->setting.finder,
						     options->capture.user_frames ?: KSTROBE_DEFAULT_USER_FRAMES,
						     add_to_window, pipeline);
	pipeline->setting.jit_reader = jit_reader_create(!options->no_attach);
	pipeline->setting.kernel = kernel_symbols_create("/proc", "/sys");
	pipeline->modules = module_history_create("/proc", "/sys", module_history_subscribe(),
						  options->raw ? NULL : pipeline->setting.kernel);
	pipeline->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (pipeline->stop_fd < 0) {
		error_errno(error, "cannot make an eventfd");
		return NULL;
	}

	pipeline->start_ns = clock_now_ns();
	pipeline->capture = capture_start(&options->capture, pipeline->processes,
					  (struct capture_handlers){ on_sample, on_record, pipeline }, error);
	if (!pipeline->capture)
		return NULL;

	file_finder_use_programs(pipeline->setting.finder, capture_programs(pipeline->capture));
	pipeline->setting.source = capture_source(pipeline->capture);
	pipeline->setting.events = capture_events(pipeline->capture);
	pipeline->setting.cgroups = capture_cgroups(pipeline->capture);
	pipeline->window =
		window_create(pipeline->start_ns, pipeline->processes, pipeline->setting.cgroups, pipeline->modules);
	pipeline->description = describe(&pipeline->setting);
	return g_steal_pointer(&pipeline);
}

void pipeline_run(Pipeline *pipeline, struct sink *const *sinks)
{
	while (*sinks)
		g_ptr_array_add(pipeline->sinks, *sinks++);
	pipeline->batch_thread = g_thread_new("kstrobe-batch", write_batches, pipeline);
	pipeline->drain_thread = g_thread_new("kstrobe-drain", drain_windows, pipeline);
}

void pipeline_finish(Pipeline *pipeline)
{
	if (!pipeline->drain_thread)
		return;
	eventfd_write(pipeline->stop_fd, 1);
	g_thread_join(g_steal_pointer(&pipeline->drain_thread));
	g_thread_join(g_steal_pointer(&pipeline->batch_thread));
}

void pipeline_destroy(Pipeline *pipeline)
{
	pipeline_finish(pipeline);
	g_clear_pointer(&pipeline->capture, capture_destroy);
	g_clear_pointer(&pipeline->unwinder, unwinder_destroy);
	g_clear_pointer(&pipeline->window, window_destroy);
	g_clear_pointer(&pipeline->symbolizer, symbolizer_unref);
	jit_reader_destroy(pipeline->setting.jit_reader);
	file_finder_destroy(pipeline->setting.finder);
	module_history_destroy(pipeline->modules);
	kernel_symbols_destroy(pipeline->setting.kernel);
	processes_destroy(pipeline->processes);
	if (pipeline->stop_fd >= 0)
		close(pipeline->stop_fd);
	g_async_queue_unref(pipeline->closed);
	g_ptr_array_unref(pipeline->sinks);
	g_mutex_clear(&pipeline->totals_lock);
	g_free(pipeline->description);
	g_free(pipeline);
}

const char *pipeline_describe(const Pipeline *pipeline)
{
	return pipeline->description;
}

struct pipeline_totals pipeline_totals(Pipeline *pipeline)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pipeline->totals_lock);

	return pipeline->totals;
}
