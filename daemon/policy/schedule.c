// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/schedule.h"

#include <stdint.h>
#include <sys/stat.h>

#include "lib/error.h"

/* How soon a service's new cgroup is noticed, and a run that has failed is tried again. */
#define LOOK_INTERVAL_NS  (2 * NS_PER_SECOND)
#define RETRY_INTERVAL_NS (30 * NS_PER_SECOND)
#define MAX_EVERY_NS	  1e18

Schedule *schedule_create(const char *name)
{
	Schedule *schedule = g_new0(Schedule, 1);

	schedule->name = g_strdup(name);
	return schedule;
}

void schedule_destroy(Schedule *schedule)
{
	g_free(schedule->name);
	g_free(schedule->terms);
	g_free(schedule->problem);
	g_free(schedule);
}

static void begin_block(Schedule *schedule, guint64 start_ns)
{
	schedule->block_ns = start_ns;
	schedule->due_ns =
		start_ns + (guint64)(g_random_double() * (double)(schedule->every_ns - schedule->duration_ns));
}

static char *terms_of(const Schedule *schedule, const Config *config, Census *census)
{
	const struct recipe *recipe = schedule->recipe;
	g_auto(GStrv) cgroups = schedule->every_ns ? NULL : run_cgroups_for(recipe->service, census);
	const struct script_text *script = recipe->script ? scripts_find(config->scripts, recipe->script) : NULL;
	GString *terms = g_string_new(config->capture.source);

	g_string_append_printf(
		terms, " %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %d",
		schedule->every_ns, schedule->duration_ns, schedule->period, recipe->priority, !cgroups);
	for (char **flag = recipe->flags; *flag; flag++)
		g_string_append_printf(terms, " %s", *flag);
	if (script && script->text)
		g_string_append(terms, script->text);

	/* A service that restarts gets a new cgroup of the old name. */
	for (char **cgroup = cgroups; cgroup && *cgroup; cgroup++) {
		struct stat status = {};

		stat(*cgroup, &status);
		g_string_append_printf(terms, " %ju", (uintmax_t)status.st_ino);
	}
	return g_string_free(terms, FALSE);
}

static void take_terms(Schedule *schedule, const struct tuning *tuning, Runs *runs, Census *census, guint64 now_ns)
{
	const struct recipe *recipe = schedule->recipe;
	gboolean had_pauses = schedule->every_ns != 0;
	char *terms;

	schedule->every_ns = recipe->every_ns;
	if (tuning && tuning->plan.probability < 1)
		schedule->every_ns = (guint64)MIN((double)recipe->duration_ns / tuning->plan.probability, MAX_EVERY_NS);
	schedule->duration_ns = schedule->every_ns ? recipe->duration_ns : 0;
	schedule->period = tuning ? (guint64)tuning->plan.period : 0;

	terms = terms_of(schedule, runs->config, census);
	if (g_strcmp0(terms, schedule->terms)) {
		if (schedule->run && !schedule->run->duration_ns)
			runs_cancel(runs, schedule->run, "its settings or its service have changed");
		/* The old block is given up, and its run may or may not have been. */
		if (had_pauses && schedule->every_ns)
			arrears_add(&schedule->arrears, (double)now_ns - (double)schedule->block_ns);
		else
			schedule->arrears = (struct arrears){};
		begin_block(schedule, now_ns);
	}
	g_free(schedule->terms);
	schedule->terms = terms;
}

/* Each is logged once. */
static void set_problem(Schedule *schedule, const GError *error)
{
	if (error && g_strcmp0(error->message, schedule->problem))
		notice("%s cannot run: %s", schedule->name, error->message);
	g_free(schedule->problem);
	schedule->problem = error ? g_strdup(error->message) : NULL;
}

static gboolean is_absent(const struct service *service, Census *census)
{
	g_auto(GStrv) cgroups = run_cgroups_for(service, census);

	return cgroups && !*cgroups;
}

/* Others get their turn in a target's pauses. Where its plan leaves none, it gives way to them instead. */
static guint64 priority_of(const Schedule *schedule)
{
	return schedule->recipe->samples_per_hour && !schedule->every_ns ? 0 : schedule->recipe->priority;
}

static void submit(Schedule *schedule, Runs *runs, Census *census, guint64 now_ns)
{
	const struct recipe *recipe = schedule->recipe;
	g_autoptr(GError) error = NULL;
	struct order order = { .name = recipe->name,
			       .started_by = STARTED_BY_SCHEDULE,
			       .service = recipe->service,
			       .flags = recipe->flags,
			       .period = schedule->period,
			       .duration_ns = schedule->duration_ns,
			       .every_ns = schedule->every_ns,
			       .priority = priority_of(schedule),
			       .is_forced = recipe->is_from_flags };
	guint64 passed = schedule->every_ns ? (now_ns - schedule->block_ns) / schedule->every_ns : 0;

	/* A run that is late by less than a block takes no other's turn. */
	passed -= passed > 0;
	/* A service that is not there uses nothing, so there is nothing to make up for. */
	if (schedule->every_ns && !is_absent(recipe->service, census))
		arrears_add(&schedule->arrears, (double)((passed + 1) * schedule->every_ns));
	if (schedule->every_ns)
		order.claim = arrears_claim(&schedule->arrears, schedule->every_ns);

	schedule->run = runs_submit(runs, &order, &error);
	if (error)
		set_problem(schedule, error);

	schedule->skipped += passed + (schedule->every_ns && error);
	begin_block(schedule, schedule->block_ns + (passed + 1) * schedule->every_ns);
	if (error && !schedule->every_ns)
		schedule->due_ns = now_ns + RETRY_INTERVAL_NS;
}

guint64 schedule_advance(Schedule *schedule, const struct tuning *tuning, Runs *runs, Census *census, guint64 now_ns)
{
	const struct recipe *recipe = schedule->recipe;
	guint64 next_ns;

	take_terms(schedule, tuning, runs, census, now_ns);
	if (!schedule->run && now_ns >= schedule->due_ns)
		submit(schedule, runs, census, now_ns);

	next_ns = schedule->run ? G_MAXUINT64 : schedule->due_ns;
	return recipe->service && !recipe->service->executables && !schedule->every_ns
		       ? MIN(next_ns, now_ns + LOOK_INTERVAL_NS)
		       : next_ns;
}

void schedule_note_end(Schedule *schedule, guint64 now_ns)
{
	Run *run = g_steal_pointer(&schedule->run);
	struct pipeline_totals totals = run_totals(run);

	if (run->duration_ns)
		arrears_settle(&schedule->arrears, run->claim, run->progress.share);
	schedule->runs += run->description != NULL;
	schedule->past.samples += totals.samples;
	schedule->past.lost += totals.lost;
	set_problem(schedule, run->error);
	if (run->error && !schedule->every_ns)
		schedule->due_ns = now_ns + RETRY_INTERVAL_NS;
}
