// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/presenter_flags.h"

#include <sys/stat.h>
#include <unistd.h>

#include "daemon/symbolize/offline.h"
#include "lib/error.h"
#include "lib/output.h"
#include "tools/cli/commands.h"

void presenter_add_series_options(Presenter *presenter, GOptionContext *context)
{
	const GOptionEntry options[] = {
		{ "where", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &presenter->where,
		  "Keep the samples that match, as in 'service == nginx and function =~ ^ssl_'", "EXPR" },
		{ "event", 'e', 0, G_OPTION_ARG_FILENAME, &presenter->event, "Show this event alone", "NAME" },
		{ "profiler", 0, 0, G_OPTION_ARG_FILENAME, &presenter->profiler, "Show this profiler's events alone",
		  "NAME" },
		{ "value", 0, 0, G_OPTION_ARG_FILENAME, &presenter->value, "What to sum; the default is weight",
		  "weight|samples" },
		{ 0 },
	};

	g_option_context_add_main_entries(context, options, NULL);
}

void presenter_add_row_options(Presenter *presenter, GOptionContext *context)
{
	/* As file names, arguments are taken as they are, whatever the locale. */
	const GOptionEntry options[] = {
		{ "by", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &presenter->by,
		  "Group by function, file, line, binary, time(1m), or labels such as thread and pid", "KEY,..." },
		{ "schema", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &presenter->schemas,
		  "Tag, fold or rename frames by this file, or by a shipped schema; may be repeated", "FILE" },
		{ "lines", 0, 0, G_OPTION_ARG_NONE, &presenter->lines, "Add (file:line) to frames that have them",
		  NULL },
		{ "full-names", 0, 0, G_OPTION_ARG_NONE, &presenter->full_names,
		  "Keep the types in C++ names in top, tree and html too", NULL },
		{ "rows", 0, 0, G_OPTION_ARG_INT, &presenter->rows,
		  "Rows of top, or 0 for all; the default is " G_STRINGIFY(TERMINAL_ROWS) " on a terminal, else all",
		  "N" },
		{ 0 },
	};

	presenter->rows = G_MININT;
	g_option_context_add_main_entries(context, options, NULL);
	presenter_add_series_options(presenter, context);
}

void presenter_add_options(Presenter *presenter, GOptionContext *context)
{
	char *formats = presenter_list_formats(presenter);
	const GOptionEntry options[] = {
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &presenter->format_name, "The default is top", formats },
		{ "function", 0, 0, G_OPTION_ARG_FILENAME, &presenter->function,
		  "Show this function's callers and callees", "NAME" },
		{ 0 },
	};

	presenter->format_list = formats;
	g_option_context_add_main_entries(context, options, NULL);
	presenter_add_row_options(presenter, context);
}

void presenter_add_file_options(Presenter *presenter, GOptionContext *context)
{
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &presenter->output, "Write here, not to standard output",
		  "FILE" },
		{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &presenter->symbols,
		  "Name frames from the binaries and debug files in this folder", "DIR" },
		{ 0 },
	};

	g_option_context_add_main_entries(context, options, NULL);
}

const char *const *presenter_inputs(char **paths, GError **error)
{
	static const char *const default_paths[] = { DEFAULT_RECORDING, NULL };

	if (paths && *paths)
		return (const char *const *)paths;
	if (g_file_test(DEFAULT_RECORDING, G_FILE_TEST_EXISTS))
		return default_paths;
	error_failed(error, "there is no " DEFAULT_RECORDING " here; name a file, or make one with `kstrobe record`");
	return NULL;
}

gboolean presenter_check_output(const char *const *paths, const char *output, GError **error)
{
	struct stat written, read;

	if (!output || stat(output, &written) || !S_ISREG(written.st_mode))
		return TRUE;

	for (const char *const *path = paths; *path; path++)
		if (!stat(*path, &read) && read.st_dev == written.st_dev && read.st_ino == written.st_ino)
			return error_usage(error, "the report would replace its own input, %s; give -o another name",
					   *path);
	return TRUE;
}

gboolean presenter_name_from(Profile *profile, char **folders, GError **error)
{
	g_autoptr(Offline) offline = offline_create((const char *const *)folders, FALSE, error);

	if (!offline)
		return FALSE;
	offline_index_all(offline, profile);
	offline_name(offline, profile);
	offline_list_missing(offline, profile);
	return TRUE;
}

gboolean presenter_write(const Presenter *presenter, Profile *profile, GError **error)
{
	g_autoptr(Output) output = NULL;

	offline_name_by_paths(profile);
	if (presenter->symbols && !presenter_name_from(profile, presenter->symbols, error))
		return FALSE;
	output = output_open(presenter->output, error);
	if (!output)
		return FALSE;

	if (presenter->format->flags & FORMAT_BINARY && isatty(fileno(output->file)))
		return error_usage(error, "--format %s is binary, and the output is a terminal; use -o FILE",
				   presenter->format->name);
	return presenter_show(presenter, profile, output->file, error) && output_finish(output, error);
}
