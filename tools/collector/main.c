// SPDX-License-Identifier: GPL-2.0
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "daemon/symbolize/indexer/main.h"
#include "lib/error.h"
#include "lib/own_process.h"
#include "tools/collector/fleet/config.h"
#include "tools/collector/http_site.h"

static gboolean serve(const Settings *settings, gboolean only_checks, GError **error)
{
	g_autoptr(Collector) collector = collector_create(settings, error);
	g_autoptr(HttpSite) site = collector ? http_site_create(collector, error) : NULL;
	g_autoptr(HttpServer) server = NULL;
	sigset_t awaited;

	if (!site || only_checks)
		return site != NULL;

	/* Before there is any thread, so that none of them takes these. */
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &awaited, NULL);

	server = collector_start(collector, error) ? http_server_create(site, error) : NULL;
	if (!server)
		return FALSE;
	notice("listening on %s", http_server_url(server));
	for (int number; (number = sigwaitinfo(&awaited, NULL)) != SIGTERM && number != SIGINT;)
		if (number == SIGHUP)
			fleet_config_reload(collector->fleet);
	return TRUE;
}

static gboolean run(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GPtrArray) overrides = g_ptr_array_new_with_free_func((GDestroyNotify)node_destroy);
	g_autofree char *path = NULL, *listen = NULL, *store = NULL;
	gboolean version = FALSE, only_checks = FALSE;
	g_autoptr(Settings) settings = NULL;
	const GOptionEntry options[] = {
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &path, "The default is " DEFAULT_SETTINGS ", if it is there",
		  "FILE" },
		{ "check", 0, 0, G_OPTION_ARG_NONE, &only_checks, "Name the config's mistake, if it has one, and end",
		  NULL },
		{ "listen", 0, 0, G_OPTION_ARG_FILENAME, &listen, "The default is " DEFAULT_LISTEN, "ADDRESS:PORT" },
		{ "store", 0, 0, G_OPTION_ARG_FILENAME, &store,
		  "A folder for SQLite, or ClickHouse's URL; the default is " DEFAULT_STORE, "PLACE" },
		{ "version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL },
		{ 0 },
	};

	g_option_context_set_summary(context, "Takes a fleet's profiles over HTTP, names and stores them, and answers "
					      "queries, until it is stopped.");
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error))
		return FALSE;
	if (argc > 1)
		return error_usage(error, "unexpected argument '%s'; --config names a config", argv[1]);
	if (version)
		return puts("kstrobe-collector " KSTROBE_VERSION) >= 0;

	if (listen)
		g_ptr_array_add(overrides, document_of_flag("--listen", "server", "listen", listen));
	if (store)
		g_ptr_array_add(overrides, document_of_flag("--store", "store", "place", store));
	settings = settings_load(path, overrides, error);
	return settings && serve(settings, only_checks, error);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	indexer_main(argc, argv);
	setlocale(LC_CTYPE, "");
	g_set_prgname("kstrobe-collector");
	own_process_survive_failed_writes();

	run(argc, argv, &error);
	return error ? error_report(error) : 0;
}
