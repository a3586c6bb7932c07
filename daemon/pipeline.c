// SPDX-License-Identifier: GPL-2.0
#include "daemon/pipeline.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/intake.h"
#include "daemon/window_facts.h"
#include "daemon/window_profile.h"
#include "lib/batch.h"
#include "lib/error.h"
#include "lib/sum.h"

/* Often enough to find a process's files while it lives, and seldom enough that waking up costs little. */
#define DRAIN_INTERVAL_NS	(200 * NS_PER_MS)
#define FIRST_DRAIN_INTERVAL_NS (10 * NS_PER_MS)
#define TOTALS_INTERVAL_NS	NS_PER_SECOND
/* How long a closed window waits for its last samples. */
#define MAX_CLOSING_NS (2 * NS_PER_SECOND)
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
	Knowledge *own_knowledge;
	Symbolizer *symbolizer; /* NULL if raw */
	batch_taker take;
	void *take_data;
	GPtrArray *sinks;
	GThread *drain_thread, *batch_thread;
	int stop_fd;
	GAsyncQueue *closed; /* of windows, and at last the pipeline itself */
	gssize queued_bytes; /* atomic */

	/* The drain thread's. */
	Capture *capture;
	Hits *hits;
	Intake *intake;
	Window *window;
	Window *closing; /* the one before, while samples of its time wait for their files; or NULL */
	struct kstrobe_stats reported[KSTROBE_MAX_SOURCES]; /* as of the last window that was queued */
	guint64 dropped_samples;

	GMutex totals_lock;
	struct pipeline_totals totals;
};

/* A request's samples go with its end. */
static void add_to_window(void *data, const Observation *observation)
{
	Pipeline *pipeline = data;
	gboolean is_late = G_UNLIKELY(pipeline->closing) && !observation->request &&
			   observation->sample->record.time_ns <= pipeline->closing->end_ns;

	window_observe(is_late ? pipeline->closing : pipeline->window, observation);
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
		guint source = window_key(dropped, i)->record.source;
		struct kstrobe_tally *backlog = &next->backlog[source];
		guint64 weight = backlog->weight;

		backlog->samples += entry->samples;
		sum_add(&weight, entry->weight);
		backlog->weight = weight;
		pipeline->dropped_samples += source < KSTROBE_MAX_SOURCES ? entry->samples : 0;
	}
	window_destroy(dropped);
}

static void queue_closing(Pipeline *pipeline)
{
	if (!pipeline->closing)
		return;
	g_atomic_pointer_add(&pipeline->queued_bytes, pipeline->closing->bytes);
	g_async_queue_push(pipeline->closed, g_steal_pointer(&pipeline->closing));
}

static void close_window(Pipeline *pipeline, guint64 now_ns, gboolean is_last)
{
	Window *window = pipeline->window;
	gboolean behind = g_async_queue_length(pipeline->closed) >= MAX_QUEUED_WINDOWS ||
			  (gsize)g_atomic_pointer_get(&pipeline->queued_bytes) >= MAX_QUEUED_BYTES;

	queue_closing(pipeline);
	hits_close_window(pipeline->hits, now_ns, (struct observer){ add_to_window, pipeline });
	pipeline->window = window_create(now_ns, &pipeline->setting);
	if (behind && !is_last) {
		drop_window(pipeline, window, pipeline->window);
		return;
	}

	window->end_ns = now_ns;
	window->is_last = is_last;
	note_losses(pipeline, window);
	hits_note_losses(pipeline->hits, window);
	window->lost_spans = intake_take_lost_spans(pipeline->intake);
	window->missed_changes = !capture_saw_all_changes(pipeline->capture);
	if (window->missed_changes)
		processes_sweep(pipeline->setting.processes);
	pipeline->closing = window;
}

/* Windows keep their beat, unless one was cut short or is long overdue. */
static guint64 next_window_end(const Pipeline *pipeline, guint64 due_ns, guint64 now_ns)
{
	return (now_ns - due_ns < pipeline->window_ns / 2 ? due_ns : now_ns) + pipeline->window_ns;
}

/* Drains come quickly at first, since a Python has no frames of its own until one has led to its interpreter. */
static int milliseconds_until(const Pipeline *pipeline, guint64 deadline_ns, guint64 now_ns)
{
	guint64 interval_ns = CLAMP((now_ns - pipeline->start_ns) / 4, FIRST_DRAIN_INTERVAL_NS, DRAIN_INTERVAL_NS);

	return (int)((MIN(deadline_ns - MIN(now_ns, deadline_ns), interval_ns) + NS_PER_MS - 1) / NS_PER_MS);
}

static void *drain_windows(void *data)
{
	Pipeline *pipeline = data;
	guint64 now_ns = pipeline->start_ns, totals_ns = now_ns, window_end_ns = now_ns + pipeline->window_ns;

	while (capture_wait(pipeline->capture, milliseconds_until(pipeline, window_end_ns, now_ns),
			    pipeline->stop_fd)) {
		gboolean closes = clock_now_ns() >= window_end_ns || pipeline->window->bytes >= MAX_WINDOW_BYTES;

		now_ns = closes ? capture_flush(pipeline->capture) : capture_drain(pipeline->capture);
		intake_tick(pipeline->intake, now_ns);
		if (closes) {
			close_window(pipeline, now_ns, FALSE);
			window_end_ns = next_window_end(pipeline, window_end_ns, now_ns);
		}
		if (pipeline->closing && (!intake_holds(pipeline->intake, pipeline->closing->end_ns) ||
					  now_ns - pipeline->closing->end_ns >= MAX_CLOSING_NS))
			queue_closing(pipeline);
		if (now_ns - totals_ns >= TOTALS_INTERVAL_NS) {
			update_totals(pipeline, now_ns);
			totals_ns = now_ns;
		}
	}

	now_ns = capture_finish(pipeline->capture);
	intake_finish(pipeline->intake, now_ns);
	close_window(pipeline, now_ns, TRUE);
	queue_closing(pipeline);
	update_totals(pipeline, now_ns);
	g_async_queue_push(pipeline->closed, pipeline);
	return NULL;
}

static void give_to_sinks(void *data, Profile *batch)
{
	g_autoptr(Profile) profile = batch;
	g_autoptr(GBytes) encoded = NULL;
	Pipeline *pipeline = data;

	if (pipeline->symbolizer)
		symbolizer_name(pipeline->symbolizer, pipeline->setting.kernel, profile);

	encoded = batch_encode(profile);
	for (guint i = 0; i < pipeline->sinks->len; i++) {
		struct sink *sink = pipeline->sinks->pdata[i];

		sink->write(sink, profile, encoded);
	}
}

static void write_batch(Pipeline *pipeline, Window *window)
{
	gssize queued_bytes = (gssize)window->bytes;
	Profile *profile;

	hits_complete_window(pipeline->hits, window);
	profile = window_to_profile(window);
	g_atomic_pointer_add(&pipeline->queued_bytes, -queued_bytes);
	window_destroy(window);
	pipeline->take(pipeline->take_data, profile);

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

		/* A profiler's sources are next to each other. */
		if (i && g_str_equal(event[-1].name, event->name) && g_str_equal(event[-1].profiler, event->profiler))
			continue;
		g_string_append_printf(text, "%s%s", i ? ", " : "", event->name);
		if (event->source.frequency_hz)
			g_string_append_printf(text, " at %u Hz", event->source.frequency_hz);
		else if (event->source.period > 1)
			g_string_append_printf(text, " every %llu %s", event->source.period, event->unit);
	}
	if (setting->has_requests)
		g_string_append(text, ", and requests");
	g_string_append(text,
			g_str_equal(setting->source, SOURCE_PERF) ? " through perf events" : " through the module");
	return g_string_free(text, FALSE);
}

Pipeline *pipeline_create(const struct pipeline_options *options, GError **error)
{
	g_autoptr(Pipeline) pipeline = g_new0(Pipeline, 1);
	Knowledge *knowledge = options->knowledge ?: (pipeline->own_knowledge = knowledge_create(!options->raw));
	struct capture_options capture = options->capture;

	g_mutex_init(&pipeline->totals_lock);
	pipeline->window_ns = options->window_ns;
	pipeline->sinks = g_ptr_array_new();
	pipeline->closed = g_async_queue_new();
	pipeline->setting.processes = processes_create();
	pipeline->symbolizer = options->raw ? NULL : knowledge->symbolizer;
	pipeline->setting.label_cpus = options->label_cpus;
	pipeline->setting.keeps_times = options->keeps_times;
	pipeline->setting.has_requests = options->has_requests;
	pipeline->setting.finder =
		file_finder_create(knowledge->files, pipeline->symbolizer, options->capture.copy_stacks);
	pipeline->setting.jit_reader = jit_reader_create(!options->no_attach);
	pipeline->setting.kernel = knowledge->kernel;
	pipeline->setting.modules = module_history_create("/proc", "/sys", module_history_subscribe(),
							  options->raw ? NULL : pipeline->setting.kernel);
	pipeline->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (pipeline->stop_fd < 0) {
		error_errno(error, "cannot make an eventfd");
		return NULL;
	}

	pipeline->hits = hits_create(&capture, &options->targets, pipeline->setting.processes, error);
	if (!pipeline->hits)
		return NULL;
	capture.probes = hits_probes(pipeline->hits);
	pipeline->intake = intake_create(&pipeline->setting, &capture, pipeline->hits,
					 (struct observer){ add_to_window, pipeline });

	pipeline->start_ns = clock_now_ns();
	pipeline->capture =
		capture_start(&capture, pipeline->setting.processes, intake_handlers(pipeline->intake), error);
	if (!pipeline->capture)
		return NULL;

	file_finder_use_programs(pipeline->setting.finder, capture_programs(pipeline->capture));
	pipeline->setting.source = capture_source(pipeline->capture);
	pipeline->setting.events = capture_events(pipeline->capture);
	pipeline->setting.cgroups = capture_cgroups(pipeline->capture);
	hits_start(pipeline->hits, pipeline->capture);
	intake_start(pipeline->intake, pipeline->capture, &options->capture, pipeline->start_ns);
	pipeline->window = window_create(pipeline->start_ns, &pipeline->setting);
	pipeline->description = describe(&pipeline->setting);
	return g_steal_pointer(&pipeline);
}

void pipeline_run(Pipeline *pipeline, struct sink *const *sinks)
{
	while (*sinks)
		g_ptr_array_add(pipeline->sinks, *sinks++);
	pipeline_run_unnamed(pipeline, give_to_sinks, pipeline);
}

void pipeline_run_unnamed(Pipeline *pipeline, batch_taker take, void *data)
{
	pipeline->take = take;
	pipeline->take_data = data;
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
	g_clear_pointer(&pipeline->intake, intake_destroy);
	g_clear_pointer(&pipeline->hits, hits_destroy);
	g_clear_pointer(&pipeline->window, window_destroy);
	jit_reader_destroy(pipeline->setting.jit_reader);
	file_finder_destroy(pipeline->setting.finder);
	module_history_destroy(pipeline->setting.modules);
	g_clear_pointer(&pipeline->own_knowledge, knowledge_destroy);
	processes_destroy(pipeline->setting.processes);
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
