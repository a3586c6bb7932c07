// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/orchestrator.h"

#include "daemon/policy/fleet/link.h"
#include "daemon/policy/overlaps.h"
#include "lib/error.h"

#define RATES_FILE "rates.json"

static void tick_at(Orchestrator *orchestrator, guint64 time_ns);

static gboolean has_run(const Runs *runs, const char *name)
{
	for (guint i = 0; i < runs->all->len; i++) {
		const Run *run = runs->all->pdata[i];

		if (run->ticket.state != TICKET_ENDED && g_str_equal(run->provenance.name, name) &&
		    g_str_equal(run->provenance.started_by, STARTED_BY_TRIGGER))
			return TRUE;
	}
	return FALSE;
}

static void fire(Runs *runs, const struct recipe *recipe)
{
	g_autoptr(GError) error = NULL;
	const struct order order = { .name = recipe->name,
				     .started_by = STARTED_BY_TRIGGER,
				     .service = recipe->service,
				     .flags = recipe->flags,
				     .duration_ns = recipe->duration_ns,
				     .priority = recipe->priority };

	if (!has_run(runs, recipe->name) && !runs_submit(runs, &order, &error))
		notice("the trigger %s has fired, but cannot run: %s", recipe->name, error->message);
}

static guint64 read_gauges(Orchestrator *orchestrator, Census *census, guint64 now_ns)
{
	const GPtrArray *triggers = orchestrator->runs->config->triggers;

	if (!g_hash_table_size(orchestrator->gauges))
		return G_MAXUINT64;
	if (now_ns < orchestrator->gauged_ns + GAUGE_INTERVAL_NS)
		return orchestrator->gauged_ns + GAUGE_INTERVAL_NS;

	for (guint i = 0; i < triggers->len; i++) {
		const struct trigger *trigger = triggers->pdata[i];
		Gauge *gauge = g_hash_table_lookup(orchestrator->gauges, trigger->recipe.name);

		if (gauge && gauge_read(gauge, trigger, census, now_ns))
			fire(orchestrator->runs, &trigger->recipe);
	}
	orchestrator->gauged_ns = now_ns;
	return now_ns + GAUGE_INTERVAL_NS;
}

static void end_if_flags_fail(Orchestrator *orchestrator, const Schedule *schedule)
{
	if (schedule->recipe->is_from_flags && schedule->problem && !orchestrator->error) {
		error_failed(&orchestrator->error, "nothing else is to be sampled, so kstrobed ends");
		g_main_loop_quit(orchestrator->loop);
	}
}

static void tick(void *data)
{
	Orchestrator *orchestrator = data;
	Runs *runs = orchestrator->runs;
	g_autoptr(Census) census = census_create();
	guint64 now_ns = clock_now_ns(),
		round_ns = tuner_advance(orchestrator->tuner, now_ns - orchestrator->ticked_ns);
	guint64 next_ns = runs_guard(runs, now_ns), due_ns = read_gauges(orchestrator, census, now_ns);

	orchestrator->timer = 0;
	orchestrator->ticked_ns = now_ns;
	next_ns = MIN(MIN(next_ns, due_ns), now_ns + MIN(round_ns, next_ns - now_ns));
	for (guint i = 0; i < orchestrator->schedules->len; i++) {
		Schedule *schedule = orchestrator->schedules->pdata[i];

		due_ns = schedule_advance(schedule, tuner_find(orchestrator->tuner, schedule->name), runs, census,
					  now_ns);
		next_ns = MIN(next_ns, due_ns);
		end_if_flags_fail(orchestrator, schedule);
	}
	runs_plan(runs);
	tick_at(orchestrator, next_ns);
}

static void tick_at(Orchestrator *orchestrator, guint64 time_ns)
{
	guint64 wait_ns = time_ns - MIN(clock_now_ns(), time_ns);

	g_clear_handle_id(&orchestrator->timer, g_source_remove);
	if (!orchestrator->runs->is_closing)
		orchestrator->timer =
			g_timeout_add_once((guint)MIN(wait_ns / NS_PER_MS + 1, G_MAXINT), tick, orchestrator);
}

/* A profile that begins again must be back in the queue before its room is given to a run that waits. */
static void tick_now(Orchestrator *orchestrator)
{
	g_clear_handle_id(&orchestrator->timer, g_source_remove);
	if (!orchestrator->runs->is_closing)
		tick(orchestrator);
}

/* Runs on an interval would fill the log. */
static void log_run(const Run *run, enum run_event event)
{
	const struct provenance *provenance = &run->provenance;

	if (event == RUN_BEGUN && (!run->ticket.is_scheduled || !run->duration_ns))
		notice("sampling %s, for the %s %s", run->description,
		       run->ticket.is_scheduled ? "profile" : provenance->started_by, provenance->name);
	if (event == RUN_STOPPED && run->error && g_str_equal(provenance->started_by, STARTED_BY_TRIGGER))
		notice("the trigger %s has fired, but cannot run: %s", provenance->name, run->error->message);
}

static void on_news(void *data, const struct news *news)
{
	Orchestrator *orchestrator = data;
	const Run *run = news->run;

	log_run(run, news->event);
	fleet_link_note(orchestrator->link, news);
	if (news->event == RUN_BATCH && run->ticket.is_scheduled &&
	    tuner_find(orchestrator->tuner, run->provenance.name)) {
		tuner_count(orchestrator->tuner, run->provenance.name, run->flags.options.capture.period, news->samples,
			    news->duration_ns);
		tick_at(orchestrator, 0);
	}

	for (guint i = 0; i < orchestrator->schedules->len; i++) {
		Schedule *schedule = orchestrator->schedules->pdata[i];

		if (schedule->run == run && news->event == RUN_BEGUN)
			g_clear_pointer(&schedule->problem, g_free);
		if (schedule->run == run && news->event >= RUN_STOPPED) {
			schedule_note_end(schedule, clock_now_ns());
			tick_now(orchestrator);
		}
	}
}

static Schedule *take_schedule(GPtrArray *schedules, const char *name)
{
	for (guint i = 0; i < schedules->len; i++)
		if (g_str_equal(((Schedule *)schedules->pdata[i])->name, name))
			return g_ptr_array_steal_index(schedules, i);
	return schedule_create(name);
}

static void configure_schedules(Orchestrator *orchestrator, const Config *config)
{
	g_autoptr(GPtrArray) old = orchestrator->schedules;

	orchestrator->schedules = g_ptr_array_new_with_free_func((GDestroyNotify)schedule_destroy);
	for (guint i = 0; i < config->recipes->len; i++) {
		const struct recipe *recipe = config->recipes->pdata[i];
		Schedule *schedule;

		if (!recipe->is_enabled)
			continue;
		schedule = take_schedule(old, recipe->name);
		schedule->recipe = recipe;
		g_ptr_array_add(orchestrator->schedules, schedule);
	}
	for (guint i = 0; i < old->len; i++)
		if (((Schedule *)old->pdata[i])->run)
			runs_cancel(orchestrator->runs, ((Schedule *)old->pdata[i])->run, "it has left the config");
}

/* A cool-down outlasts a reload, and readings do not, since they may now be of something else. */
static void configure_gauges(Orchestrator *orchestrator, const Config *config)
{
	g_autoptr(GHashTable) old = orchestrator->gauges;

	orchestrator->gauges = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)gauge_destroy);
	for (guint i = 0; i < config->triggers->len; i++) {
		const struct recipe *recipe = config->triggers->pdata[i];
		const Gauge *before = g_hash_table_lookup(old, recipe->name);
		Gauge *gauge = recipe->is_enabled ? gauge_create() : NULL;

		if (gauge && before)
			*gauge = (Gauge){ .quiet_until_ns = before->quiet_until_ns, .firings = before->firings };
		if (gauge)
			g_hash_table_insert(orchestrator->gauges, g_strdup(recipe->name), gauge);
	}
}

void orchestrator_configure(Orchestrator *orchestrator, Config *config)
{
	scripts_give_notices(config->scripts);
	overlaps_give_notices(config, orchestrator->runs->counters);
	runs_configure(orchestrator->runs, config);
	tuner_configure(orchestrator->tuner, config);
	configure_schedules(orchestrator, config);
	configure_gauges(orchestrator, config);
	fleet_link_configure(orchestrator->link);
	tick_at(orchestrator, 0);
}

void orchestrator_wake(Orchestrator *orchestrator)
{
	tick_at(orchestrator, 0);
}

Orchestrator *orchestrator_create(Config *config, GMainLoop *loop, GError **error)
{
	g_autofree char *rates_path = g_build_filename(config->spool.folder, RATES_FILE, NULL);
	g_autofree Orchestrator *orchestrator = g_new0(Orchestrator, 1);

	orchestrator->runs = runs_create(config, on_news, orchestrator, error);
	if (!orchestrator->runs)
		return NULL;

	orchestrator->loop = loop;
	orchestrator->started_ns = orchestrator->ticked_ns = clock_now_ns();
	orchestrator->tuner = tuner_create(rates_path);
	orchestrator->link = fleet_link_create(orchestrator);
	orchestrator->schedules = g_ptr_array_new();
	orchestrator->gauges = g_hash_table_new(g_str_hash, g_str_equal);
	orchestrator_configure(orchestrator, config);
	return g_steal_pointer(&orchestrator);
}

void orchestrator_close(Orchestrator *orchestrator)
{
	g_clear_handle_id(&orchestrator->timer, g_source_remove);
	runs_close(orchestrator->runs);
	fleet_link_close(orchestrator->link);
	tuner_advance(orchestrator->tuner, clock_now_ns() - orchestrator->ticked_ns);
	while (g_main_context_iteration(NULL, FALSE))
		continue;
}

void orchestrator_destroy(Orchestrator *orchestrator)
{
	g_clear_handle_id(&orchestrator->timer, g_source_remove);
	tuner_destroy(orchestrator->tuner);
	runs_destroy(orchestrator->runs);
	fleet_link_destroy(orchestrator->link);
	g_ptr_array_unref(orchestrator->schedules);
	g_hash_table_unref(orchestrator->gauges);
	g_clear_error(&orchestrator->error);
	g_free(orchestrator->config_error);
	g_free(orchestrator);
}
