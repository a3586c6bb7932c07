// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/status.h"

#include <unistd.h>

#include "daemon/capture/pmu.h"
#include "daemon/policy/fleet/link.h"

Kstrobe__V1__Run *status_describe_run(Run *run, MessagePool *pool)
{
	Kstrobe__V1__Run *message = message_pool_message(pool, &kstrobe__v1__run__descriptor);
	struct pipeline_totals totals = run_totals(run);

	g_mutex_lock(&run->lock);
	message->description = message_pool_text(pool, run->description);
	g_mutex_unlock(&run->lock);
	message->duration_ns = totals.duration_ns;
	message->samples = totals.samples;
	message->lost = totals.lost;
	message->throttled = totals.throttled;
	message->module_cost_ns = totals.cost_ns;
	message->batches = totals.batches;
	message->name = run->provenance.name;
	message->started_by = (char *)run->provenance.started_by;
	message->priority = run->ticket.priority;
	message->waits = run->ticket.state == TICKET_WAITING;
	message->why = message_pool_text(pool, run->ticket.why);
	message->planned_ns = run->duration_ns;
	message->batch_samples = run->batch_samples;
	return message;
}

static void add_runs(Kstrobe__V1__Status *status, Runs *runs, MessagePool *pool)
{
	status->runs = message_pool_array(pool, runs->all->len, sizeof(void *));
	status->samples = runs->past.samples;
	status->lost = runs->past.lost;
	status->throttled = runs->past.throttled;

	for (guint i = 0; i < runs->all->len; i++) {
		Run *run = runs->all->pdata[i];
		const Kstrobe__V1__Run *message;

		if (run->ticket.state == TICKET_ENDED)
			continue;
		message = status->runs[status->n_runs++] = status_describe_run(run, pool);
		status->samples += message->samples;
		status->lost += message->lost;
		status->throttled += message->throttled;
		status->waiting += message->waits;
		status->running += !message->waits;
	}
	status->refused_runs = runs->refused;
	status->forced_runs = runs->forced;
	status->shed_runs = runs->shed;
	status->pmu_counters = runs_counters(runs) == PMU_COUNTERS_UNKNOWN ? 0 : runs_counters(runs);
	status->overload = message_pool_text(pool, runs->guard.overload);
}

static Kstrobe__V1__Profile *describe_profile(const Schedule *schedule, const struct tuning *tuning, MessagePool *pool)
{
	Kstrobe__V1__Profile *message = message_pool_message(pool, &kstrobe__v1__profile__descriptor);
	struct pipeline_totals now = schedule->run ? run_totals(schedule->run) : (struct pipeline_totals){};

	message->name = schedule->name;
	message->every_ns = schedule->every_ns;
	message->duration_ns = schedule->duration_ns;
	message->next_in_ns = schedule->due_ns - MIN(clock_now_ns(), schedule->due_ns);
	message->runs = schedule->runs;
	message->skipped_runs = schedule->skipped;
	message->samples = schedule->past.samples + now.samples;
	message->lost = schedule->past.lost + now.lost;
	message->problem = message_pool_text(pool, schedule->problem);
	message->probability = schedule->every_ns ? (double)schedule->duration_ns / (double)schedule->every_ns : 1;
	if (tuning) {
		message->target_per_hour = tuning->goal.samples_per_hour;
		message->measured_per_hour = tuning->measured_per_hour;
		message->current_per_hour = tuner_current_rate(tuning);
		message->period = schedule->period;
		message->target_is_fleets = tuning->is_fleets;
		message->rounds = tuning->plan.rounds;
		message->unreachable = !tuning->plan.is_reachable;
	}
	return message;
}

static void add_triggers(Kstrobe__V1__Status *status, const Orchestrator *orchestrator, MessagePool *pool)
{
	const GPtrArray *triggers = orchestrator->runs->config->triggers;

	status->triggers = message_pool_array(pool, triggers->len, sizeof(void *));
	for (guint i = 0; i < triggers->len; i++) {
		const struct trigger *trigger = triggers->pdata[i];
		const Gauge *gauge = g_hash_table_lookup(orchestrator->gauges, trigger->recipe.name);
		double unit = trigger->kind == TRIGGER_CPU || trigger->kind == TRIGGER_PRESSURE ? 1e4 : 1;
		Kstrobe__V1__Trigger *message;

		if (!gauge)
			continue;
		message = status->triggers[status->n_triggers++] =
			message_pool_message(pool, &kstrobe__v1__trigger__descriptor);
		message->name = trigger->recipe.name;
		message->value = gauge->value / unit;
		message->threshold = (double)trigger->threshold / unit;
		message->firings = gauge->firings;
		message->quiet_ns = gauge->quiet_until_ns - MIN(clock_now_ns(), gauge->quiet_until_ns);
		message->problem = message_pool_text(pool, gauge->problem);
	}
}

static Kstrobe__V1__Sink *describe_sink(const char *name, struct sink_figures figures, MessagePool *pool)
{
	Kstrobe__V1__Sink *message = message_pool_message(pool, &kstrobe__v1__sink__descriptor);

	message->name = (char *)name;
	message->written = figures.written;
	message->over_rate = figures.over_rate;
	message->failed = figures.failed;
	message->evicted = figures.evicted;
	message->pending = figures.pending;
	message->stored_bytes = figures.stored_bytes;
	return message;
}

static void add_sinks(Kstrobe__V1__Status *status, Outlets *outlets, MessagePool *pool)
{
	g_autofree char *folder = g_canonicalize_filename(outlets->folder, NULL);

	status->sinks = message_pool_array(pool, status->n_sinks = 3, sizeof(void *));
	status->sinks[0] = describe_sink("spool", spool_figures(outlets->schedule), pool);
	status->sinks[1] = describe_sink(SPOOL_RUNS, spool_figures(outlets->others), pool);
	status->sinks[2] = describe_sink("stream", outlets->stream_figures, pool);
	for (gsize i = 0; i < 2; i++) {
		status->folder_bytes += status->sinks[i]->stored_bytes;
		status->unwritten_batches += status->sinks[i]->failed + status->sinks[i]->over_rate;
	}
	status->folder = message_pool_text(pool, folder);
	status->stream_readers = server_client_count(outlets->stream);
	status->dropped_readers = server_dropped_count(outlets->stream);
}

static void add_pushes(Kstrobe__V1__Status *status, const GPtrArray *couriers, MessagePool *pool)
{
	status->pushes = message_pool_array(pool, couriers->len, sizeof(void *));
	for (guint i = 0; i < couriers->len; i++) {
		g_auto(CourierFigures) figures = {};
		Kstrobe__V1__Push *message;

		if (!courier_figures(couriers->pdata[i], &figures))
			continue;
		message = status->pushes[status->n_pushes++] =
			message_pool_message(pool, &kstrobe__v1__push__descriptor);
		message->name = (char *)figures.name;
		message->url = message_pool_text(pool, figures.url);
		message->sent = figures.sent;
		message->refused = figures.refused;
		message->evicted = figures.evicted;
		message->backlog = figures.backlog;
		message->backlog_bytes = figures.backlog_bytes;
		message->sent_bytes = figures.sent_bytes;
		message->failed_attempts = figures.failed_attempts;
		message->over_rate = figures.is_over_rate;
		message->problem = message_pool_text(pool, figures.problem);
		message->last_refusal = message_pool_text(pool, figures.last_refusal);
	}
}

static void add_names(Kstrobe__V1__Status *status, const Config *config, MessagePool *pool)
{
	status->host = message_pool_text(pool, config_host_name(config));
	MESSAGE_ALLOCATE(pool, status, services, config->services->len);
	for (guint i = 0; i < config->services->len; i++)
		status->services[i] =
			message_pool_text(pool, ((const struct service *)config->services->pdata[i])->name);
}

Kstrobe__V1__Status *status_describe(Orchestrator *orchestrator, MessagePool *pool)
{
	Kstrobe__V1__Status *status = message_pool_message(pool, &kstrobe__v1__status__descriptor);
	struct cost cost = runs_cost(orchestrator->runs);

	status->version = KSTROBE_VERSION;
	status->pid = getpid();
	status->uptime_ns = clock_now_ns() - orchestrator->started_ns;
	status->cpu_ns = cost.daemon_cpu_ns;
	status->module_cpu_ns = cost.module_cpu_ns;
	status->memory_bytes = cost.own_bytes + cost.buffer_bytes;
	status->peak_memory_bytes = cost.peak_bytes;
	status->config_error = message_pool_text(pool, orchestrator->config_error);
	status->fleet = fleet_link_describe(orchestrator->link, pool);

	add_names(status, orchestrator->runs->config, pool);
	add_runs(status, orchestrator->runs, pool);
	status->profiles = message_pool_array(pool, status->n_profiles = orchestrator->schedules->len, sizeof(void *));
	for (guint i = 0; i < status->n_profiles; i++) {
		const Schedule *schedule = orchestrator->schedules->pdata[i];

		status->profiles[i] = describe_profile(schedule, tuner_find(orchestrator->tuner, schedule->name), pool);
	}
	add_triggers(status, orchestrator, pool);
	add_sinks(status, orchestrator->runs->outlets, pool);
	add_pushes(status, orchestrator->runs->outlets->couriers, pool);
	return status;
}
