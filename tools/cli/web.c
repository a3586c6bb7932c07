// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/control_client.h"
#include "tools/cli/local_archive.h"
#include "tools/cli/local_host.h"
#include "tools/cli/local_runs.h"
#include "tools/server/http_server.h"
#include "tools/server/viewer.h"

#define ANY_PORT "127.0.0.1:0"

/* Whoever could read the same without us: we, root, and the user who has become root to run us. */
static GArray *list_users(void)
{
	const uid_t users[] = { 0, geteuid(), geteuid() ? 0 : g_ascii_strtoull(g_getenv("SUDO_UID") ?: "0", NULL, 10) };

	return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uid_t)), users, G_N_ELEMENTS(users));
}

static gboolean serve(LocalArchive *local, GInetSocketAddress *address, GError **error)
{
	g_autoptr(GArray) users = list_users();
	const char *socket = local->socket ?: DEFAULT_CONTROL_SOCKET;
	g_autoptr(LocalRuns) runs = local_runs_create(socket);
	struct http_site site = { .address = address, .users = users, .groups = { viewer_routes(&local->archive) } };
	g_autoptr(HttpServer) server = NULL;
	sigset_t awaited;

	if (!local->paths) {
		site.groups[1] = local_host_routes(socket);
		site.groups[2] = run_routes(local_runs_runner(runs));
	}

	/* Before there is any thread, so that none of them takes these. */
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGINT);
	pthread_sigmask(SIG_BLOCK, &awaited, NULL);
	signal(SIGPIPE, SIG_IGN);

	server = http_server_create(&site, error);
	if (!server)
		return FALSE;
	printf("%s/\n", http_server_url(server));
	fflush(stdout);
	notice("serving %s until Ctrl-C", local->paths ? "the viewer" : "this host's flight recorder");
	while (sigwaitinfo(&awaited, NULL) < 0)
		;

	/* Requests that have begun are answered, unless a second signal comes. */
	pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
	return TRUE;
}

int command_web(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[FILE...]");
	g_autoptr(GInetSocketAddress) address = NULL;
	g_auto(LocalArchive) local = { 0 };
	g_autofree char *listen = NULL;
	const GOptionEntry options[] = {
		{ "listen", 0, 0, G_OPTION_ARG_STRING, &listen, "On loopback; the default is any free port",
		  "ADDRESS:PORT" },
		{ "schema", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &local.schema_names,
		  "Offer this schema beside the shipped ones; may be repeated", "FILE" },
		{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &local.symbols,
		  "Look for binaries and debug files in this folder too", "DIR" },
		{ "source-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &local.sources,
		  "Show source files from this folder; may be repeated", "DIR" },
		{ "dir", 0, 0, G_OPTION_ARG_FILENAME, &local.folder, "The spool; the default is the daemon's", "DIR" },
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, &local.socket, "The default is " DEFAULT_CONTROL_SOCKET,
		  "PATH" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &local.paths, NULL, NULL },
		{ 0 },
	};

	g_option_context_set_summary(context,
				     "Serves the viewer for these files, and prints its URL. Without a file, it shows\n"
				     "what kstrobed has recorded on this host.");
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error))
		return COMMAND_ERROR;

	address = http_server_parse_address(listen ?: ANY_PORT);
	if (!address || !http_server_is_loopback(address)) {
		error_usage(error,
			    "--listen takes a loopback address and a port, such as 127.0.0.1:7471, not '%s'; "
			    "`ssh -L` brings that to another machine",
			    listen);
		return COMMAND_ERROR;
	}
	return local_archive_prepare(&local, error) && serve(&local, address, error) ? 0 : COMMAND_ERROR;
}
