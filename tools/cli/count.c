// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "lib/error.h"
#include "lib/quantity.h"
#include "lib/summary.h"
#include "tools/cli/commands.h"
#include "tools/cli/count_formats.h"
#include "tools/cli/recorder.h"

/* Delays are taken at least this often, before the kernel's records of exits can pile up. */
#define MAX_WINDOW_NS NS_PER_SECOND

/* The batch thread's, until the pipeline has finished. */
struct counter {
	struct live_output output;
	const struct count_format *format;
	guint64 interval_ns, window_ns;
	guint64 offset_ns;
	CountTable *table;
	Delays *delays; /* or NULL */
	GError *no_delays;
};

static void print_interval(struct live_output *output)
{
	struct counter *counter = (struct counter *)output;
	g_autoptr(CountTable) table = counter->table;

	counter->table = count_table_create();
	if (!table->batches)
		return;

	counter->format->print(table, counter->offset_ns);
	counter->offset_ns += table->events->duration_ns;
	if (fflush(stdout) || ferror(stdout))
		g_atomic_int_set(&output->has_failed, TRUE);

	for (guint i = 0; i < table->events->series->len; i++) {
		g_autofree char *losses = summary_loss_warning(table->events->series->pdata[i]);

		if (losses)
			notice("%s", losses);
	}
}

static void explain_missing_delays(const struct counter *counter)
{
	if (!counter->delays)
		notice("there are no delays, since %s", counter->no_delays->message);
	else if (!delays_have_io(counter->delays))
		notice("there are no I/O delays; `sysctl kernel.task_delayacct=1` gives them for threads that start "
		       "after it");
}

static void take_batch(struct sink *sink, const Profile *batch, GBytes *encoded G_GNUC_UNUSED)
{
	struct counter *counter = (struct counter *)sink;

	if (!counter->offset_ns && !counter->table->batches)
		explain_missing_delays(counter);
	count_table_add(counter->table, batch, counter->delays);
	if (counter->interval_ns &&
	    counter->table->events->duration_ns + counter->window_ns / 2 >= counter->interval_ns)
		print_interval(&counter->output);
}

/* A bare number is milliseconds, as it is for perf stat. */
static gboolean parse_interval(const char *text, guint64 *interval_ns, GError **error)
{
	g_autofree char *full = g_strconcat(text, *text && !text[strspn(text, "0123456789.")] ? "ms" : "", NULL);

	return quantity_parse_duration("-I", full, interval_ns, error) &&
	       (*interval_ns >= MIN_WINDOW_NS ||
		error_usage(error, "-I must be at least 100ms; a number with no unit is milliseconds"));
}

static int count(SamplingFlags *flags, struct recorder_plan plan, struct counter counter, GError **error)
{
	guint64 interval_ns = counter.interval_ns ?: MAX_WINDOW_NS;
	g_autoptr(GError) no_delays = NULL;
	g_autoptr(Delays) delays = delays_create(&no_delays);
	int status;

	counter.output = (struct live_output){ .sink.write = take_batch, .finish = print_interval };
	counter.window_ns = interval_ns / ((interval_ns - 1) / MAX_WINDOW_NS + 1);
	counter.table = count_table_create();
	counter.delays = delays;
	counter.no_delays = no_delays;

	flags->options.window_ns = counter.window_ns;
	flags->options.raw = TRUE;
	/* They tell which of a thread's names is the last. */
	flags->options.keeps_times = TRUE;
	flags->options.capture.copy_stacks = FALSE;
	plan.live = &counter.output;
	plan.needs_stdout = counter.format->is_for_programs;
	status = recorder_run(flags, &plan, error);
	count_table_destroy(counter.table);
	return status;
}

int command_count(int argc G_GNUC_UNUSED, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[-- COMMAND...]");
	g_autofree char *duration = NULL, *interval = NULL, *format = NULL, *output = NULL;
	g_auto(SamplingFlags) flags;
	g_auto(GStrv) command = NULL;
	gboolean logs_switches = FALSE;
	struct recorder_plan plan = {};
	struct counter counter = {};
	const GOptionEntry own[] = {
		{ "interval", 'I', 0, G_OPTION_ARG_STRING, &interval,
		  "List the threads this often, and not only at the end", "DURATION" },
		{ "duration", 'd', 0, G_OPTION_ARG_STRING, &duration, "Stop after this long, and end the command",
		  "DURATION" },
		{ "format", 'f', 0, G_OPTION_ARG_STRING, &format, "The default is text", COUNT_FORMATS },
		{ "csw", 0, 0, G_OPTION_ARG_NONE, &logs_switches,
		  "Log each thread's counts at every context switch into the batch file", NULL },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "A batch file to write; with --csw, the default is " DEFAULT_RECORDING, "FILE" },
		{ 0 },
	};

	sampling_flags_init(&flags, 0, 0);
	flags.only_counts = TRUE;
	g_option_context_set_summary(context,
				     "Counts events for each thread of a command, or else of the whole system.");
	command = sampling_flags_parse(&flags, context, own, argv, error);
	if (!command || (duration && !quantity_parse_duration("-d", duration, &plan.duration_ns, error)) ||
	    (interval && !parse_interval(interval, &counter.interval_ns, error)))
		return COMMAND_ERROR;

	counter.format = count_format_find(format ?: "text");
	if (!counter.format)
		error_usage(error, "--format takes " COUNT_FORMATS ", not '%s'", format);
	else if (!g_strcmp0(output, "-"))
		error_usage(error, "the counts go to standard output, so -o needs the name of a file");
	if (*error)
		return COMMAND_ERROR;

	if (logs_switches)
		sampling_flags_log_switches(&flags);
	plan.command = command;
	plan.path = output || !logs_switches ? output : DEFAULT_RECORDING;
	return count(&flags, plan, counter, error);
}
