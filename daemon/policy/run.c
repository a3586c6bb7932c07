// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/run.h"

#include <linux/perf_event.h>
#include <sys/sysinfo.h>

#include "lib/error.h"

#define OTHER_HZ	  99
#define DEFAULT_WINDOW_NS (10 * NS_PER_SECOND)
/* A script without a pause that exits begins again no more often than this. */
#define SCRIPT_TURN_US (10 * G_USEC_PER_SEC)
/* Of the module's, at its smallest. */
#define WAIT_TABLE_BYTES (2U << 20)

/* A process may come and go between two looks, and the module follows only so many cgroups. */
GStrv run_cgroups_for(const struct service *service, Census *census)
{
	g_auto(GStrv) cgroups = service && !service->executables ? census_find_cgroups(census, service) : NULL;

	return cgroups && g_strv_length(cgroups) <= KSTROBE_MAX_CGROUPS ? g_steal_pointer(&cgroups) : NULL;
}

static gboolean aim_at_service(SamplingFlags *flags, const struct service *service, GError **error)
{
	struct capture_options *capture = &flags->options.capture;
	g_autoptr(Census) census = census_create();

	if (flags->whole_system || capture->pids->len || capture->cgroups)
		return error_usage(error, "--service, -a, -p and --cgroup each say what to sample; give one of them");
	capture->cgroups = run_cgroups_for(service, census);
	return !capture->cgroups || *capture->cgroups ||
	       error_failed(error, "the service %s has no cgroup now", service->name);
}

/* A map's entries do not say whose they are, so they cannot be picked later as samples can. */
static gboolean aim_script(Run *run, const struct service *service, GError **error)
{
	GArray *pids = run->flags.options.capture.pids;
	g_autoptr(Census) census = census_create();
	g_autoptr(GArray) members = NULL;

	if (!service || run->flags.options.capture.cgroups)
		return TRUE;
	if (!run->duration_ns)
		return error_failed(error,
				    "a script without a pause can follow only a service of up to %d cgroups and no "
				    "executable; give it `every`",
				    KSTROBE_MAX_CGROUPS);
	members = census_find_processes(census, service);
	g_array_append_vals(pids, members->data, members->len);
	return pids->len || error_failed(error, "the service %s has no process now", service->name);
}

static gboolean take_script(Run *run, const struct order *order, const Config *config, GError **error)
{
	const struct script_text *script = scripts_find(config->scripts, run->flags.script);
	struct capture_options *capture = &run->flags.options.capture;

	if (!script)
		return error_failed(error, "kstrobed's config has no script '%s'", run->flags.script);
	if (!script->text)
		return error_failed(error, "the script %s is the collector's, and collector.take-scripts is off",
				    script->name);
	run->script = script_text_copy(script);
	capture->ring_bytes = capture->ring_bytes ?: SCRIPT_JOB_RING_BYTES;
	return aim_script(run, order->service, error);
}

static struct needs needs_of(const struct capture_options *capture, guint counters)
{
	struct needs needs = { .runs = 1,
			       .cpu_ppm = capture->budget_ppm ?: KSTROBE_DEFAULT_BUDGET_PPM,
			       .memory_bytes = (guint64)capture_ring_bytes(capture) * get_nprocs() };

	for (guint i = 0; i < capture->events->len; i++) {
		const struct event *event = &g_array_index(capture->events, struct event, i);

		needs.memory_bytes += event_is_wait(event) ? WAIT_TABLE_BYTES : 0;
		/* Without a PMU, it takes the timer or fails by itself. */
		if (!event_needs_pmu(event) || !counters)
			continue;
		needs.counters++;
		needs.cycles |= event->source.type == KSTROBE_SOURCE_COUNTER &&
				event->source.event_type == PERF_TYPE_HARDWARE &&
				event->source.event_config == PERF_COUNT_HW_CPU_CYCLES;
	}
	return needs;
}

struct needs run_most_needs(const Config *config, guint counters)
{
	return (struct needs){ .runs = config->budget.runs,
			       .counters = MIN(config->budget.counters, counters),
			       .cpu_ppm = config->budget.cpu_ppm,
			       .memory_bytes = config->budget.memory_bytes };
}

static void set_period(struct capture_options *capture, guint64 period)
{
	capture->frequency_hz = 0;
	capture->period = period;
	/* It would be sized for a sample of every event. */
	if (!capture->ring_bytes && period >= NS_PER_MS)
		capture->ring_bytes =
			capture_ring_bytes(&(struct capture_options){ .events = capture->events,
								      .frequency_hz = NS_PER_SECOND / period + 1,
								      .copy_stacks = capture->copy_stacks,
								      .user_frames = capture->user_frames });
}

static struct provenance provenance_of(const struct order *order)
{
	struct provenance provenance = { .name = g_strdup(order->name),
					 .started_by = order->started_by,
					 .service = order->service ? g_strdup(order->service->name) : NULL,
					 .scale = 1 };

	if (order->every_ns) {
		provenance.scale = order->claim.weighed_ns / (double)order->duration_ns;
		provenance.missed_scale = order->claim.missed_ns / (double)order->duration_ns;
		provenance.missed_runs = order->claim.missed_ns / (double)order->every_ns;
	}
	return provenance;
}

Run *run_create(const struct order *order, const Config *config, guint counters, GError **error)
{
	gboolean is_scheduled = g_str_equal(order->started_by, STARTED_BY_SCHEDULE);
	g_autoptr(Run) run = g_new0(Run, 1);
	struct capture_options *capture = &run->flags.options.capture;

	g_mutex_init(&run->lock);
	g_cond_init(&run->stopped);
	run->duration_ns = order->duration_ns;
	run->claim = order->claim;
	run->provenance = provenance_of(order);

	sampling_flags_init(&run->flags, is_scheduled ? SCHEDULE_HZ : OTHER_HZ, DEFAULT_WINDOW_NS);
	if (config->capture.source)
		capture->source = g_ascii_strcasecmp(config->capture.source, SOURCE_PERF) ? SOURCE_MODULE : SOURCE_PERF;
	if (!sampling_flags_parse_list(&run->flags, order->flags, error) ||
	    (order->service && !aim_at_service(&run->flags, order->service, error)) ||
	    (run->flags.script && !take_script(run, order, config, error)))
		return NULL;
	if (order->period)
		set_period(capture, order->period);

	run->ticket = (struct ticket){ .needs = needs_of(capture, counters),
				       .priority = order->priority,
				       .is_scheduled = is_scheduled,
				       .is_endless = !order->duration_ns,
				       .is_request = g_str_equal(order->started_by, STARTED_BY_REQUEST),
				       .is_forced = order->is_forced };
	if (run->script) {
		run->ticket.needs.memory_bytes += 2 * (guint64)SCRIPT_JOB_MAP_BYTES;
		run->ticket.needs.counters = counters ? run->script->counters : 0;
	}
	return g_steal_pointer(&run);
}

void run_destroy(Run *run)
{
	g_clear_pointer(&run->thread, g_thread_join);
	sampling_flags_deinit(&run->flags);
	g_clear_pointer(&run->script, script_text_destroy);
	g_clear_error(&run->error);
	g_cond_clear(&run->stopped);
	g_mutex_clear(&run->lock);
	g_free(run->provenance.name);
	g_free(run->provenance.service);
	g_free(run->description);
	g_free(run);
}

static void take_batch(void *data, Profile *batch)
{
	Run *run = data;

	run->handlers.take(run->handlers.data, run, batch);
}

static void sample_until(Run *run, Pipeline *pipeline, gint64 deadline_us)
{
	g_mutex_lock(&run->lock);
	run->pipeline = pipeline;
	run->description = g_strdup(pipeline_describe(pipeline));
	run->handlers.tell(run->handlers.data, run, RUN_BEGUN);
	pipeline_run_unnamed(pipeline, take_batch, run);
	while (!run->must_stop && g_cond_wait_until(&run->stopped, &run->lock, deadline_us))
		continue;
	g_mutex_unlock(&run->lock);

	pipeline_finish(pipeline);
	g_mutex_lock(&run->lock);
	run->totals = pipeline_totals(pipeline);
	run->pipeline = NULL;
	g_mutex_unlock(&run->lock);
}

/* Returns whether the run may go on. */
static gboolean note_script_totals(Run *run, ScriptJob *job)
{
	struct pipeline_totals totals = script_job_totals(job);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);

	run->totals = totals;
	return !run->must_stop;
}

static void run_script_until(Run *run, gint64 deadline_us)
{
	g_autoptr(ScriptJob) job =
		script_job_create(run->script, &run->flags.options, run->provenance.service, &run->error);
	guint64 window_start_ns = clock_now_ns();

	if (!job)
		return;
	g_mutex_lock(&run->lock);
	run->description = g_strdup_printf("with the script %s through the module", run->script->name);
	g_mutex_unlock(&run->lock);
	run->handlers.tell(run->handlers.data, run, RUN_BEGUN);

	while (script_job_step(job) && note_script_totals(run, job) && g_get_monotonic_time() < deadline_us) {
		if (clock_now_ns() - window_start_ns < run->flags.options.window_ns)
			continue;
		take_batch(run, script_job_take_batch(job));
		window_start_ns = clock_now_ns();
	}
	script_job_finish(job, &run->error);
	take_batch(run, script_job_take_batch(job));
	note_script_totals(run, job);
}

static void run_script(Run *run, gint64 deadline_us)
{
	gint64 turn_end_us = g_get_monotonic_time() + SCRIPT_TURN_US;

	run_script_until(run, deadline_us);
	g_mutex_lock(&run->lock);
	while (!run->duration_ns && !run->error && !run->must_stop &&
	       g_cond_wait_until(&run->stopped, &run->lock, turn_end_us))
		continue;
	g_mutex_unlock(&run->lock);
}

static void *work(void *data)
{
	Run *run = data;
	/* From now, since sampling begins well before the pipeline is ready. */
	gint64 deadline_us =
		run->duration_ns ? g_get_monotonic_time() + (gint64)(run->duration_ns / NS_PER_US) : G_MAXINT64;
	Pipeline *pipeline = run->script ? NULL : pipeline_create(&run->flags.options, &run->error);

	if (run->script)
		run_script(run, deadline_us);
	if (pipeline) {
		sample_until(run, pipeline, deadline_us);
		pipeline_destroy(pipeline);
	}
	run->handlers.tell(run->handlers.data, run, RUN_STOPPED);
	return NULL;
}

void run_start(Run *run, Knowledge *knowledge, struct run_handlers handlers)
{
	run->flags.options.knowledge = knowledge;
	run->handlers = handlers;
	run->thread = g_thread_new("kstrobe-run", work, run);
}

void run_stop(Run *run)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);

	run->must_stop = TRUE;
	g_cond_signal(&run->stopped);
}

void run_attribute(Run *run, const Config *config, Profile *batch)
{
	struct provenance provenance = run->provenance;
	double factor =
		run->claim.weighed_ns > 0 ? progress_add(&run->progress, batch->duration_ns, run->duration_ns) : 1;

	provenance.scale *= factor;
	provenance.missed_scale *= factor;
	provenance.missed_runs *= factor;
	/* All that a script has seen is its service's. */
	if (run->script)
		provenance.service = NULL;
	attribution_apply(config, &provenance, batch);
}

struct pipeline_totals run_totals(Run *run)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);

	return run->pipeline ? pipeline_totals(run->pipeline) : run->totals;
}
