// SPDX-License-Identifier: GPL-2.0
#include "lib/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/control_client.h"
#include "tools/cli/presenter_flags.h"
#include "tools/cli/remote_query.h"
#include "tools/cli/server_flags.h"
#include "tools/cli/spool_query.h"

static Profile *ask_collector(const ServerFlags *server, Presenter *presenter, struct time_range range, const char *run,
			      GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(Profile) sum = NULL;
	const Wish *wish;

	presenter->is_of_fleet = TRUE;
	wish = wish_of_presenter(pool, presenter, range, run);
	sum = remote_query(&server->peer, wish, presenter->selection, error);
	if (!sum || sum->series->len)
		return g_steal_pointer(&sum);
	error_failed(error, "%s", wish_explain_nothing(wish, sum));
	return NULL;
}

int command_query(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree char *since = NULL, *until = NULL, *run = NULL, *folder = NULL, *socket = NULL;
	g_auto(Presenter) presenter = { 0 };
	g_auto(ServerFlags) server = { 0 };
	g_autoptr(Profile) profile = NULL;
	struct time_range range;
	const GOptionEntry options[] = {
		{ "since", 0, 0, G_OPTION_ARG_STRING, &since,
		  "From this long ago, or this date; the default is " DEFAULT_SINCE, "TIME" },
		{ "until", 0, 0, G_OPTION_ARG_STRING, &until, "Up to this long ago, or this date", "TIME" },
		{ "run", 0, 0, G_OPTION_ARG_STRING, &run,
		  "One profile or trigger, or all runs by `request` or by `trigger`; the default is all profiles",
		  "NAME" },
		{ "dir", 0, 0, G_OPTION_ARG_FILENAME, &folder, "The spool; the default is the daemon's", "DIR" },
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, &socket, "The default is " DEFAULT_CONTROL_SOCKET, "PATH" },
		{ 0 },
	};

	g_option_context_set_summary(
		context, "Shows what kstrobed has recorded on this host, or with --server in a fleet, as report does.");
	g_option_context_add_main_entries(context, options, NULL);
	server_flags_add_options(&server, context);
	presenter_add_options(&presenter, context);
	presenter_add_file_options(&presenter, context);
	if (!g_option_context_parse(context, &argc, &argv, error) || !presenter_prepare(&presenter, error) ||
	    !server_flags_prepare(&server, error) || !time_range_parse("--", since, until, &range, error))
		return COMMAND_ERROR;
	if (argc > 1)
		error_usage(error,
			    "query takes no argument '%s'; --where takes a condition, and `kstrobe report` files",
			    argv[1]);
	else if (server.url && (folder || socket))
		error_usage(error, "--dir and --socket are for this host's spool, and do not go with --server");
	if (*error)
		return COMMAND_ERROR;

	profile = server.url ? ask_collector(&server, &presenter, range, run, error)
			     : spool_query(folder, socket, presenter.selection, range, run, error);
	return profile && presenter_write(&presenter, profile, error) ? 0 : COMMAND_ERROR;
}
