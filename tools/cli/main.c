// SPDX-License-Identifier: GPL-2.0
#include <locale.h>
#include <stdio.h>

#include "daemon/symbolize/indexer/main.h"
#include "lib/error.h"
#include "tools/cli/commands.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv, GError **error);
	const char *summary;
} commands[] = {
	/* Each subcommand is one file here and one row. */
	{ "record", command_record, "Sample a command, a process, a cgroup or the whole system into a file" },
	{ "report", command_report, "Show profiles as a table, a tree or a flame graph, or convert them" },
	{ "annotate", command_annotate, "Show a function's source lines and instructions, each with its share" },
	{ "diff", command_diff, "Rank functions by their change between two files, times or sets of labels" },
	{ "web", command_web, "Serve the viewer, for files or for what the daemon has recorded" },
	{ "top", command_top, "Show the hottest functions, live" },
	{ "count", command_count, "List what each thread has counted, and how long it was delayed" },
	{ "script", command_script, "Run a script in bpftrace's language, with no eBPF" },
	{ "fdo", command_fdo, "Turn profiles into what clang or BOLT takes, to make the next build faster" },
	{ "query", command_query, "Show what the daemon has recorded of the last minutes or days" },
	{ "run", command_run, "Have the daemon sample for a while, within its safeguards" },
	{ "stream", command_stream, "Print the running daemon's batches as they come" },
	{ "symbols", command_symbols, "Give a collector the binaries and debug files of a build, or list what it has" },
	{ "status", command_status, "Show what the module and the daemon are doing" },
	{ "doctor", command_doctor, "Say whether the module can be used, and what mends it" },
};

static void print_help(FILE *out)
{
	fputs("Usage: kstrobe COMMAND [OPTION...]\n\n", out);
	for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fputs("\n`kstrobe COMMAND --help` lists a command's options.\n", out);
}

/* GLib's help puts the options right after the program's name, and they belong after the command's. */
static int run_command(const struct command *command, int argc, char **argv, GError **error)
{
	g_autofree char *name = g_strconcat("kstrobe ", command->name, NULL);

	g_set_prgname(name);
	return command->run(argc, argv, error);
}

static int dispatch(int argc, char **argv, GError **error)
{
	if (argc < 2) {
		print_help(stderr);
		return KSTROBE_ERROR_USAGE;
	}
	if (g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h") || g_str_equal(argv[1], "help")) {
		print_help(stdout);
		return 0;
	}
	if (g_str_equal(argv[1], "--version")) {
		puts("kstrobe " KSTROBE_VERSION);
		return 0;
	}

	for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
		if (g_str_equal(argv[1], commands[i].name))
			return run_command(&commands[i], argc - 1, argv + 1, error);

	error_usage(error, "'%s' is not a command; `kstrobe --help` lists them", argv[1]);
	return COMMAND_ERROR;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	int status;

	indexer_main(argc, argv);
	setlocale(LC_CTYPE, "");
	g_set_application_name("kstrobe");

	status = dispatch(argc, argv, &error);
	if (!error && (fflush(stdout) || ferror(stdout)))
		error_errno(&error, "cannot write to standard output");
	return error ? error_report(error) : status;
}
