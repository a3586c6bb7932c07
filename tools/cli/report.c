// SPDX-License-Identifier: GPL-2.0
#include "lib/error.h"
#include "lib/read/files.h"
#include "tools/cli/commands.h"
#include "tools/cli/presenter_flags.h"

int command_report(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[FILE...]");
	g_auto(Presenter) presenter = { 0 };
	g_autoptr(Profile) profile = NULL;
	g_auto(GStrv) paths = NULL;
	const char *const *inputs;
	const GOptionEntry options[] = {
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths, NULL, NULL },
		{ 0 },
	};

	g_option_context_set_summary(
		context, "Shows the sum of profiles: kstrobe's own files, pprof, folded stacks or jemalloc's dumps.\n"
			 "FILE is " DEFAULT_RECORDING " unless named. \"-\" is standard input, and a folder "
			 "stands for its *" BATCH_FILE_SUFFIX " files.");
	presenter_add_options(&presenter, context);
	presenter_add_file_options(&presenter, context);
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error) || !presenter_prepare(&presenter, error))
		return COMMAND_ERROR;

	inputs = presenter_inputs(paths, error);
	if (!inputs || !presenter_check_output(inputs, presenter.output, error))
		return COMMAND_ERROR;
	profile = selection_read_files(presenter.selection, inputs, error);
	return profile && presenter_write(&presenter, profile, error) ? 0 : COMMAND_ERROR;
}
