// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/job.h"

#include <string.h>

#include "daemon/capture/clock.h"
#include "daemon/script/map_use.h"
#include "daemon/script/run.h"

/* Of what is printed in one window. */
#define MAX_LINES      100
#define MAX_LINE_BYTES 256

struct script_job {
	Script *script;
	ScriptRun *run;
	char *name, *service;
	gboolean prints;
	GPtrArray *lines;
	GString *line; /* that has not ended yet */
	guint64 lost_lines;
	guint64 start_ns, batches;
};

/* The types of a tracepoint's fields are the kernel's to say. */
gboolean script_text_check(struct script_text *text, GError **error)
{
	g_autoptr(Script) script = script_parse(text->path, text->text, NULL, error);
	gboolean has_fields = FALSE;

	if (!script)
		return FALSE;
	text->notice = map_uses_describe_left_out(script, text->name);
	for (guint i = 0; i < script->actions->len; i++) {
		const ScriptAction *action = script->actions->pdata[i];

		has_fields |= script_action_has(action, NODE_FIELD);
		for (guint j = 0; j < action->points->len; j++)
			text->counters += script_point_at(action, j)->provider == PROVIDER_HARDWARE;
	}
	return has_fields || script_check(script, (struct script_fields){}, error);
}

static void end_line(ScriptJob *job)
{
	if (job->line->len && job->lines->len < MAX_LINES)
		g_ptr_array_add(job->lines, g_strdup(job->line->str));
	else if (job->line->len)
		job->lost_lines++;
	g_string_truncate(job->line, 0);
}

static void keep_output(void *data, const char *text, gsize length)
{
	ScriptJob *job = data;

	job->prints = TRUE;
	for (gsize i = 0; i < length; i++) {
		if (text[i] == '\n')
			end_line(job);
		else if (job->line->len < MAX_LINE_BYTES)
			g_string_append_c(job->line, text[i]);
	}
}

/* Batches count lost events as losses. */
static void ignore_loss(ScriptOutput *output G_GNUC_UNUSED, guint64 events G_GNUC_UNUSED)
{
}

static const struct script_style *quiet_style(void)
{
	static struct script_style style;
	static gsize is_made;

	if (g_once_init_enter(&is_made)) {
		style = script_text_style;
		style.lost = ignore_loss;
		g_once_init_leave(&is_made, TRUE);
	}
	return &style;
}

ScriptJob *script_job_create(const struct script_text *script, const struct pipeline_options *options,
			     const char *service, GError **error)
{
	g_autoptr(ScriptJob) job = g_new(ScriptJob, 1);
	const struct script_run_options run_options = {
		.style = quiet_style(),
		.is_quiet = TRUE,
		.map_bytes = SCRIPT_JOB_MAP_BYTES,
		.ring_bytes = options->capture.ring_bytes,
		.write = keep_output,
		.data = job,
		.batch_name = script->name,
		.service = service,
		.knowledge = options->knowledge,
		.pids = options->capture.pids,
		.cgroups = options->capture.cgroups,
		.budget_ppm = options->capture.budget_ppm ?: KSTROBE_DEFAULT_BUDGET_PPM,
		.is_unattended = TRUE,
	};

	*job = (ScriptJob){ .script = script_parse(script->path, script->text, NULL, error),
			    .name = g_strdup(script->name),
			    .service = g_strdup(service),
			    .lines = g_ptr_array_new_with_free_func(g_free),
			    .line = g_string_new(NULL),
			    .start_ns = clock_now_ns() };
	job->run = job->script ? script_run_create(job->script, &run_options, error) : NULL;
	return job->run ? g_steal_pointer(&job) : NULL;
}

void script_job_destroy(ScriptJob *job)
{
	g_clear_pointer(&job->run, script_run_destroy);
	g_clear_pointer(&job->script, script_destroy);
	g_ptr_array_unref(job->lines);
	g_string_free(job->line, TRUE);
	g_free(job->name);
	g_free(job->service);
	g_free(job);
}

gboolean script_job_step(ScriptJob *job)
{
	if (!script_run_has_exited(job->run))
		script_run_step(job->run, -1);
	return !script_run_has_exited(job->run);
}

gboolean script_job_finish(ScriptJob *job, GError **error)
{
	gboolean is_good = script_run_finish(job->run, error);

	end_line(job);
	return is_good;
}

static void add_output(ScriptJob *job, Profile *batch)
{
	g_autofree char *event = g_strconcat(job->name, ".output", NULL);
	struct series *series = profile_add_series(batch, PROFILER_SCRIPT, event, UNIT_COUNT, SOURCE_MODULE);
	const struct label service = { profile_add_string(batch, LABEL_SERVICE),
				       profile_add_string(batch, job->service), 0 };
	guint32 labels = profile_add_label_set(batch, &service, job->service != NULL);

	for (guint i = 0; i < job->lines->len; i++) {
		struct location line = { .line = profile_add_named_line(batch, job->lines->pdata[i]) };

		series_add_entry(
			series, (struct entry){ .stack = profile_add_stack(batch, 0, profile_add_location(batch, line)),
						.label_set = labels,
						.weight = 1,
						.samples = 1 });
	}
	series_add_loss(series, "too_much_output", job->lost_lines, job->lost_lines);
	g_ptr_array_set_size(job->lines, 0);
	job->lost_lines = 0;
}

Profile *script_job_take_batch(ScriptJob *job)
{
	Profile *batch = script_run_take_batch(job->run);

	if (job->prints || !batch->series->len)
		add_output(job, batch);
	job->batches++;
	return batch;
}

struct pipeline_totals script_job_totals(ScriptJob *job)
{
	struct pipeline_totals totals = { .duration_ns = clock_now_ns() - job->start_ns, .batches = job->batches };
	Capture *capture = script_run_capture(job->run);
	struct kstrobe_stats stats;

	for (guint i = 0; capture && i < capture_events(capture)->len; i++) {
		capture_stats(capture, i, &stats);
		totals.samples += stats.kept.samples;
		totals.throttled += stats.throttled;
		totals.cost_ns += stats.cost_ns;
		for (guint cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++)
			totals.lost += stats.lost[cause].samples;
	}
	return totals;
}
