// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/maps/procfs.h"
#include "daemon/script/run.h"
#include "daemon/sinks/file.h"
#include "daemon/symbolize/indexer_process.h"
#include "lib/batch.h"
#include "lib/error.h"
#include "lib/quantity.h"
#include "lib/read/text_file.h"
#include "lib/text.h"
#include "tools/cli/child.h"
#include "tools/cli/commands.h"
#include "tools/cli/interrupts.h"
#include "lib/own_process.h"

#define WINDOW_NS (10 * NS_PER_SECOND)

/* For -o. */
struct recording {
	FileSink *file;
	Knowledge *knowledge;
};

struct script_flags {
	char *program, *process, *command, *format, *duration, *output;
	int pid, map_keys, string_bytes;
	gboolean lists, is_verbose, is_quiet;
};

static void script_flags_deinit(struct script_flags *flags)
{
	g_free(flags->program);
	g_free(flags->process);
	g_free(flags->command);
	g_free(flags->format);
	g_free(flags->duration);
	g_free(flags->output);
}

static int list(const struct script_flags *flags, const char *pattern, GError **error)
{
	g_autoptr(GPtrArray) lines = places_list(pattern ?: "*", flags->pid, flags->is_verbose, error);

	for (guint i = 0; lines && i < lines->len; i++) {
		g_autofree char *safe = text_for_terminal(lines->pdata[i]);

		puts(safe);
	}
	return lines ? 0 : COMMAND_ERROR;
}

static Script *read_script(const char *program, char **operands, GError **error)
{
	const char *name = program ? "-e" : *operands++;
	g_autofree char *text = NULL;

	if (program)
		text = text_file_decode(name, program, strlen(program), error);
	else if (name)
		text = text_file_read(g_str_equal(name, "-") ? "/dev/stdin" : name, error);
	else
		error_usage(error, "name a script's file, or give its text after -e");
	return text ? script_parse(name, text, (const char *const *)operands, error) : NULL;
}

static void write_output(void *data G_GNUC_UNUSED, const char *text, gsize length)
{
	fwrite(text, 1, length, stdout);
	fflush(stdout);
}

/* As for count, the command's output stays out of what programs read. */
static gboolean fork_command(const struct script_flags *flags, Child *child, char ***command, GError **error)
{
	g_autoptr(GError) fault = NULL;

	if (!g_shell_parse_argv(flags->command, NULL, command, &fault))
		return error_usage(error, "-c takes a command: %s", fault->message);
	return child_fork(child, *command, flags->format && g_ascii_strcasecmp(flags->format, "text"), error);
}

static void record_batch(ScriptRun *run, struct recording recording)
{
	g_autoptr(Profile) batch = script_run_take_batch(run);
	g_autoptr(GBytes) encoded = NULL;

	symbolizer_name(recording.knowledge->symbolizer, recording.knowledge->kernel, batch);
	encoded = batch_encode(batch);
	recording.file->sink.write(&recording.file->sink, batch, encoded);
}

static void await_end(ScriptRun *run, struct recording recording, pid_t pid, Child *child, guint64 duration_ns,
		      int interrupts)
{
	guint64 start_ns = clock_now_ns(), window_ns = start_ns;

	while (!script_run_has_exited(run) && !ferror(stdout)) {
		guint32 number;

		script_run_step(run, interrupts);
		if (recording.file && clock_now_ns() - window_ns >= WINDOW_NS) {
			record_batch(run, recording);
			window_ns = clock_now_ns();
		}
		number = interrupts_wait(interrupts, 0).ssi_signo;
		if ((number && number != SIGCHLD) || (number && child->pid && child_has_ended(child)) ||
		    (pid && procfs_has_ended(pid)) || (duration_ns && clock_now_ns() - start_ns >= duration_ns))
			return;
	}
}

static int run_script(const struct script_flags *flags, char **operands, GError **error)
{
	struct script_run_options options = { .plan = { .pid = flags->pid, .string_bytes = flags->string_bytes },
					      .style = script_style_find(flags->format ?: "text"),
					      .is_quiet = flags->is_quiet,
					      .map_keys = flags->map_keys,
					      .write = write_output };
	g_autoptr(Script) script = read_script(flags->program, operands, error);
	g_auto(GStrv) command = NULL;
	g_auto(Child) child = {};
	g_autoptr(Knowledge) knowledge = NULL;
	g_autoptr(FileSink) file = NULL;
	g_autoptr(ScriptRun) run = NULL;
	gboolean is_good;
	guint64 duration_ns = 0;
	int interrupts;

	if (!script || (flags->duration && !quantity_parse_duration("-d", flags->duration, &duration_ns, error)) ||
	    (flags->command && !fork_command(flags, &child, &command, error)))
		return COMMAND_ERROR;

	options.plan.child = child.pid;
	own_process_raise_file_limit();
	own_process_survive_failed_writes();
	interrupts = interrupts_open(SIGCHLD, error);
	if (flags->output) {
		options.batch_name = "";
		options.knowledge = knowledge = knowledge_create(TRUE);
	}
	indexer_process_allow_fork(TRUE);
	run = interrupts < 0 ? NULL : script_run_create(script, &options, error);
	indexer_process_allow_fork(FALSE);
	if (!run || (flags->output && !(file = file_sink_create(flags->output, error))) ||
	    (command && !script_run_has_exited(run) && !child_release(&child, error)))
		return COMMAND_ERROR;

	await_end(run, (struct recording){ file, knowledge }, flags->pid, &child, duration_ns, interrupts);
	if (child.pid && !child_has_ended(&child))
		kill(child.pid, SIGTERM);
	is_good = script_run_finish(run, error);
	if (file)
		record_batch(run, (struct recording){ file, knowledge });
	return (!file || file_sink_finish(file, is_good ? error : NULL)) && is_good ? 0 : COMMAND_ERROR;
}

static gboolean find_process(struct script_flags *flags, GError **error)
{
	guint64 pid;

	if (flags->command)
		return error_usage(error, "give -p or -c, and not both");
	if (!g_ascii_string_to_unsigned(flags->process, 10, 1, G_MAXINT32, &pid, NULL))
		return error_usage(error, "-p takes one process id, not '%s'", flags->process);
	flags->pid = (int)pid;
	return !procfs_has_ended(flags->pid) || error_failed(error, "there is no process %d", flags->pid);
}

static gboolean check_flags(const struct script_flags *flags, char **operands, GError **error)
{
	if (flags->format && !script_style_find(flags->format))
		return error_usage(error, "--format takes " SCRIPT_STYLES ", not '%s'", flags->format);
	if (flags->map_keys < 1)
		return error_usage(error, "--map-keys must be at least 1");
	if (flags->string_bytes < 2 || flags->string_bytes > KSTROBE_MAX_STRING_BYTES)
		return error_usage(error, "--string-bytes is from 2 to %d", KSTROBE_MAX_STRING_BYTES);
	if (!g_strcmp0(flags->output, "-"))
		return error_usage(error, "-o takes a file, since the script prints to standard output");
	if (flags->lists && (flags->program || g_strv_length(operands) > 1))
		return error_usage(error, "-l takes one pattern, and no script");
	return TRUE;
}

int command_script(int argc G_GNUC_UNUSED, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[FILE] [PARAMETER...]");
	__attribute__((cleanup(script_flags_deinit))) struct script_flags flags = { .map_keys = SCRIPT_DEFAULT_KEYS,
										    .string_bytes =
											    SCRIPT_STRING_BYTES };
	g_auto(GStrv) arguments = g_strdupv(argv);
	const GOptionEntry entries[] = {
		{ "program", 'e', 0, G_OPTION_ARG_FILENAME, &flags.program, "The script's text, in place of a file",
		  "PROGRAM" },
		{ "pid", 'p', 0, G_OPTION_ARG_STRING, &flags.process,
		  "Put uprobes and USDTs in this process alone, and end with it", "PID" },
		{ "command", 'c', 0, G_OPTION_ARG_FILENAME, &flags.command,
		  "Run this once the probes are attached, and end with it", "COMMAND" },
		{ "duration", 'd', 0, G_OPTION_ARG_STRING, &flags.duration, "End after this long", "DURATION" },
		{ "format", 'f', 0, G_OPTION_ARG_STRING, &flags.format, "The default is text", SCRIPT_STYLES },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &flags.output, "Also write the aggregations as a recording",
		  "FILE" },
		{ "quiet", 'q', 0, G_OPTION_ARG_NONE, &flags.is_quiet, "Do not say how many probes there are", NULL },
		{ "list", 'l', 0, G_OPTION_ARG_NONE, &flags.lists,
		  "List the probes that match a pattern, given in place of FILE", NULL },
		{ "verbose", 'v', 0, G_OPTION_ARG_NONE, &flags.is_verbose, "With -l, list tracepoints' fields too",
		  NULL },
		{ "map-keys", 0, 0, G_OPTION_ARG_INT, &flags.map_keys,
		  "The most that a map may have; the default is " G_STRINGIFY(SCRIPT_DEFAULT_KEYS), "COUNT" },
		{ "string-bytes", 0, 0, G_OPTION_ARG_INT, &flags.string_bytes,
		  "What str() reads, with the zero; the default is " G_STRINGIFY(SCRIPT_STRING_BYTES), "BYTES" },
		{ 0 },
	};
	char **operands;

	g_option_context_set_summary(context, "Runs a script in bpftrace's language, with no eBPF.");
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse_strv(context, &arguments, error))
		return COMMAND_ERROR;

	/* GLib leaves a -- in place if an operand after it begins with a dash. */
	operands = arguments + 1;
	for (char **at = operands; *at; at++) {
		if (g_str_equal(*at, "--")) {
			g_free(*at);
			memmove(at, at + 1, (g_strv_length(at + 1) + 1) * sizeof(*at));
			break;
		}
	}
	if (!check_flags(&flags, operands, error) || (flags.process && !find_process(&flags, error)))
		return COMMAND_ERROR;
	return flags.lists ? list(&flags, *operands, error) : run_script(&flags, operands, error);
}
