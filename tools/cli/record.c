// SPDX-License-Identifier: GPL-2.0
#include "lib/quantity.h"
#include "tools/cli/commands.h"
#include "tools/cli/recorder.h"

#define DEFAULT_FREQUENCY_HZ 99
#define DEFAULT_WINDOW_NS    (10 * NS_PER_SECOND)

int command_record(int argc G_GNUC_UNUSED, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[-- COMMAND...]");
	g_autofree char *duration = NULL, *output = NULL;
	g_auto(SamplingFlags) flags;
	g_auto(GStrv) command = NULL;
	struct recorder_plan plan = {};
	const GOptionEntry own[] = {
		{ "duration", 'd', 0, G_OPTION_ARG_STRING, &duration, "Stop after this long, and end the command",
		  "DURATION" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The default is " DEFAULT_RECORDING, "FILE" },
		{ 0 },
	};

	sampling_flags_init(&flags, DEFAULT_FREQUENCY_HZ, DEFAULT_WINDOW_NS);
	g_option_context_set_summary(context,
				     "Samples a command and its children, or else the whole system, at 99 Hz.");
	command = sampling_flags_parse(&flags, context, own, argv, error);
	if (!command || (duration && !quantity_parse_duration("-d", duration, &plan.duration_ns, error)))
		return COMMAND_ERROR;

	plan.command = command;
	plan.path = output ?: DEFAULT_RECORDING;
	plan.needs_stdout = g_str_equal(plan.path, "-");
	return recorder_run(&flags, &plan, error);
}
