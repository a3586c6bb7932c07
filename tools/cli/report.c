// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/symbolize/offline.h"
#include "lib/error.h"
#include "lib/output.h"
#include "lib/read/files.h"
#include "tools/cli/commands.h"
#include "tools/cli/presenter.h"

static gboolean check_inputs(const char *const *paths, const char *output, GError **error)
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

static gboolean name_from(Profile *profile, char **folders, GError **error)
{
	g_autoptr(Offline) offline = offline_create((const char *const *)folders, FALSE, error);

	if (!offline)
		return FALSE;
	offline_index_all(offline, profile);
	offline_name(offline, profile);
	offline_list_missing(offline, profile);
	return TRUE;
}

static gboolean report(const Presenter *presenter, const char *const *paths, char **symbols, const char *output_path,
		       GError **error)
{
	g_autoptr(Profile) profile = NULL;
	g_autoptr(Output) output = NULL;

	if (!check_inputs(paths, output_path, error))
		return FALSE;
	profile = selection_read_files(presenter->selection, paths, error);
	if (!profile || (symbols && !name_from(profile, symbols, error)))
		return FALSE;
	output = output_open(output_path, error);
	if (!output)
		return FALSE;

	if (presenter->format->flags & FORMAT_BINARY && isatty(fileno(output->file)))
		return error_usage(error, "--format %s is binary, and the output is a terminal; use -o FILE",
				   presenter->format->name);
	return presenter_show(presenter, profile, output->file, error) && output_finish(output, error);
}

int command_report(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("report [FILE...]");
	g_auto(Presenter) presenter = { 0 };
	g_autofree char *output = NULL;
	g_auto(GStrv) paths = NULL, symbols = NULL;
	const char *const *inputs;
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write here, not to standard output", "FILE" },
		{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &symbols,
		  "Name frames from the binaries and debug files in this folder", "DIR" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths, NULL, NULL },
		{ 0 },
	};

	g_option_context_set_summary(
		context, "Shows the sum of profiles: kstrobe's own files, pprof or folded stacks.\n"
			 "FILE is " DEFAULT_RECORDING " unless named. \"-\" is standard input, and a folder "
			 "stands for its *" BATCH_FILE_SUFFIX " files.");
	presenter_add_options(&presenter, context);
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error) || !presenter_prepare(&presenter, error))
		return COMMAND_ERROR;

	inputs = presenter_inputs(paths, error);
	if (!inputs || !report(&presenter, inputs, symbols, output, error))
		return COMMAND_ERROR;
	return 0;
}
