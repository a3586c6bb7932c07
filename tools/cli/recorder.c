// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/recorder.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/maps/procfs.h"
#include "daemon/profilers/heap/preload.h"
#include "daemon/sinks/file.h"
#include "daemon/sinks/notices.h"
#include "lib/error.h"
#include "tools/cli/child.h"
#include "tools/cli/commands.h"
#include "tools/cli/interrupts.h"
#include "lib/own_process.h"

#define TICK_NS	   (500 * NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

struct recording {
	const GArray *pids;  /* it ends when all of them have, unless there is a child */
	guint64 duration_ns; /* or 0 */
	Child *child;	     /* or NULL */
	Pipeline *pipeline;
	FileSink *file; /* or NULL, as is the next */
	struct live_output *live;
	NoticeSink *notices;
	int interrupts;
	gboolean shows_progress;
};

enum ending {
	ENDED_BY_ITSELF,
	ENDED_BY_TIME,
	ENDED_BY_SIGNAL,
};

static void show_progress(const struct recording *recording, guint64 elapsed_ns)
{
	struct pipeline_totals totals = pipeline_totals(recording->pipeline);

	fprintf(stderr,
		CLEAR_LINE "kstrobe: %" G_GUINT64_FORMAT " s, %" G_GUINT64_FORMAT " samples, %" G_GUINT64_FORMAT
			   " lost; Ctrl-C ends it\r",
		elapsed_ns / NS_PER_SECOND, totals.samples, totals.lost);
}

static gboolean targets_have_ended(const struct recording *recording)
{
	if (recording->child)
		return child_has_ended(recording->child);
	for (guint i = 0; i < recording->pids->len; i++)
		if (!procfs_has_ended(g_array_index(recording->pids, pid_t, i)))
			return FALSE;
	return recording->pids->len > 0;
}

/* The terminal sends its signals to the command as well. */
static void pass_on(const Child *child, const struct signalfd_siginfo *interrupt)
{
	if (child && child->pid && interrupt->ssi_code != SI_KERNEL)
		kill(child->pid, (int)interrupt->ssi_signo);
}

static gboolean output_has_failed(const struct recording *recording)
{
	return (recording->file && g_atomic_int_get(&recording->file->failure)) ||
	       (recording->live && g_atomic_int_get(&recording->live->has_failed));
}

static enum ending await_end(const struct recording *recording)
{
	guint64 start_ns = clock_now_ns();

	while (!targets_have_ended(recording) && !output_has_failed(recording)) {
		guint64 elapsed_ns = clock_now_ns() - start_ns, wait_ns = TICK_NS;
		struct signalfd_siginfo interrupt;

		if (recording->duration_ns && elapsed_ns >= recording->duration_ns)
			return ENDED_BY_TIME;
		if (recording->duration_ns)
			wait_ns = MIN(wait_ns, recording->duration_ns - elapsed_ns);
		if (recording->shows_progress)
			show_progress(recording, elapsed_ns);

		interrupt = interrupts_wait(recording->interrupts, (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
		if (interrupt.ssi_signo && interrupt.ssi_signo != SIGCHLD) {
			pass_on(recording->child, &interrupt);
			return ENDED_BY_SIGNAL;
		}
	}
	return ENDED_BY_ITSELF;
}

static void summarize(const struct recording *recording)
{
	struct pipeline_totals totals = pipeline_totals(recording->pipeline);
	g_autofree char *size = g_format_size(recording->file->bytes);

	notice("wrote %" G_GUINT64_FORMAT " samples to %s (%s)", totals.samples, recording->file->path, size);
	if (totals.lost)
		notice("%" G_GUINT64_FORMAT " more were lost; `kstrobe report` gives the causes", totals.lost);
	if (totals.throttled)
		notice("%" G_GUINT64_FORMAT
		       " were taken at a lower rate, to keep within --budget; their weights make up for it",
		       totals.throttled);
}

/* Returns its exit status. Another signal ends our waiting. */
static int await_child(const struct recording *recording, enum ending ending)
{
	Child *child = recording->child;

	if (ending == ENDED_BY_TIME && !child_has_ended(child))
		kill(child->pid, SIGTERM);
	while (!child_has_ended(child)) {
		struct signalfd_siginfo interrupt = interrupts_wait(recording->interrupts, -1);

		if (interrupt.ssi_signo && interrupt.ssi_signo != SIGCHLD) {
			pass_on(child, &interrupt);
			return 128 + (int)interrupt.ssi_signo;
		}
	}
	return ending == ENDED_BY_TIME && child->status == 128 + SIGTERM ? 0 : child->status;
}

static void finish_file(const struct recording *recording, GError **error)
{
	if (file_sink_finish(recording->file, error))
		summarize(recording);
	else if (recording->child && !child_has_ended(recording->child))
		notice("sampling has stopped, since %s cannot be written; the command goes on", recording->file->path);
}

static int run(struct recording *recording, const char *activity, GError **error)
{
	struct sink *sinks[4] = { &recording->notices->sink }, **next = sinks + 1;
	enum ending ending;

	if (recording->file)
		*next++ = &recording->file->sink;
	if (recording->live)
		*next = &recording->live->sink;
	pipeline_run(recording->pipeline, sinks);
	notice("%s %s", activity, pipeline_describe(recording->pipeline));
	if (recording->child && !child_release(recording->child, error))
		return COMMAND_ERROR;

	ending = await_end(recording);
	if (recording->shows_progress)
		fputs(CLEAR_LINE, stderr);
	pipeline_finish(recording->pipeline);
	if (recording->live)
		recording->live->finish(recording->live);
	notice_sink_print(recording->notices);
	if (recording->file)
		finish_file(recording, error);
	return recording->child ? await_child(recording, ending) : 0;
}

int recorder_run(SamplingFlags *flags, const struct recorder_plan *plan, GError **error)
{
	struct capture_options *capture = &flags->options.capture;
	g_autoptr(NoticeSink) notices = notice_sink_create();
	struct recording recording = {
		.pids = capture->pids, .duration_ns = plan->duration_ns, .live = plan->live, .notices = notices
	};
	g_auto(GStrv) environment = NULL;
	g_auto(Child) child = {};
	g_autoptr(FileSink) file = NULL;
	g_autoptr(Pipeline) pipeline = NULL;

	if (*plan->command && profiler_set_has(flags->profilers, PROFILER_HEAP)) {
		child.environment = environment = preload_environment(capture->period, error);
		if (!environment)
			return COMMAND_ERROR;
	}
	if (*plan->command) {
		if (!child_fork(&child, plan->command, plan->needs_stdout, error))
			return COMMAND_ERROR;
		recording.child = &child;
		flags->options.targets.command = *plan->command;
		capture->await_exec = !flags->whole_system && !capture->pids->len && !capture->cgroups;
		if (capture->await_exec)
			g_array_append_val(capture->pids, child.pid);
	}

	own_process_raise_file_limit();
	own_process_survive_failed_writes();
	recording.shows_progress = !plan->live && isatty(STDERR_FILENO);
	recording.interrupts = interrupts_open(SIGCHLD, error);
	if (recording.interrupts < 0)
		return COMMAND_ERROR;

	/* The file comes last, so that no mistake costs the earlier recording. */
	recording.pipeline = pipeline = pipeline_create(&flags->options, error);
	if (!pipeline)
		return COMMAND_ERROR;
	recording.file = file = plan->path ? file_sink_create(plan->path, error) : NULL;
	if (plan->path && !file)
		return COMMAND_ERROR;
	return run(&recording, flags->only_counts ? "counting" : "sampling", error);
}
