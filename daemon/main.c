// SPDX-License-Identifier: GPL-2.0
#include <glib-unix.h>
#include <locale.h>
#include <malloc.h>
#include <stdio.h>

#include "daemon/check.h"
#include "daemon/control.h"
#include "daemon/metrics_server.h"
#include "daemon/policy/document.h"
#include "daemon/policy/fleet/link.h"
#include "daemon/symbolize/indexer/main.h"
#include "lib/error.h"
#include "lib/own_process.h"
#include "lib/unix_socket.h"

struct daemon {
	const struct config_origin *origin;
	Orchestrator *orchestrator;
	Server *control;
	MetricsServer *metrics; /* or NULL */
};

static gboolean on_stop(void *loop)
{
	g_main_loop_quit(loop);
	return G_SOURCE_CONTINUE;
}

/* What can fail of taking a config into use. @old is NULL at the start. */
static gboolean open_doors(struct daemon *daemon, const Config *config, const Config *old, GError **error)
{
	MetricsServer *metrics = NULL;

	if (old && (!g_str_equal(old->spool.folder, config->spool.folder) ||
		    !g_str_equal(old->control.folder, config->control.folder)))
		return error_failed(error, "spool.folder and control.folder change only with a restart");
	if (!old || g_strcmp0(old->metrics.listen, config->metrics.listen)) {
		metrics = config->metrics.listen
				  ? metrics_server_create(config->metrics.listen, daemon->orchestrator, error)
				  : NULL;
		if (config->metrics.listen && !metrics)
			return FALSE;
		g_clear_pointer(&daemon->metrics, metrics_server_destroy);
		daemon->metrics = metrics;
	}
	return server_share(daemon->control, config->control.gid, error);
}

static gboolean on_reload(void *data)
{
	struct daemon *daemon = data;
	Orchestrator *orchestrator = daemon->orchestrator;
	g_autoptr(GError) error = NULL;
	g_autoptr(Config) own = config_load(daemon->origin, &error);
	g_autoptr(Config) config = own ? fleet_link_combine(own, orchestrator->runs->config->handout) : NULL;

	g_clear_pointer(&orchestrator->config_error, g_free);
	if (config && open_doors(daemon, config, orchestrator->runs->config, &error)) {
		orchestrator_configure(orchestrator, config);
		notice("the config is reloaded");
	} else {
		orchestrator->config_error = g_strdup(error->message);
		g_prefix_error(&error, "the config stays as it was: ");
		error_report(error);
	}
	return G_SOURCE_CONTINUE;
}

static gboolean serve(const struct config_origin *origin, Config *own, GError **error)
{
	g_autoptr(Config) config = fleet_link_restore(own);
	g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
	g_autofree char *control_path = g_build_filename(config->control.folder, CONTROL_SOCKET, NULL);
	g_autoptr(Orchestrator) orchestrator = NULL;
	g_autoptr(Server) control = NULL;
	struct daemon daemon = { .origin = origin };
	guint reload = g_unix_signal_add(SIGHUP, on_reload, &daemon);

	g_unix_signal_add(SIGINT, on_stop, loop);
	g_unix_signal_add(SIGTERM, on_stop, loop);
	daemon.orchestrator = orchestrator = orchestrator_create(config, loop, error);
	daemon.control = control =
		orchestrator ? server_create(control_path, control_answer, orchestrator, error) : NULL;
	if (!control || !open_doors(&daemon, config, NULL, error))
		return FALSE;

	notice("batches go to %s, and the sockets are in %s", config->spool.folder, config->control.folder);
	g_main_loop_run(loop);
	g_source_remove(reload);
	signal(SIGHUP, SIG_IGN);
	orchestrator_close(orchestrator);
	g_clear_pointer(&daemon.metrics, metrics_server_destroy);
	if (orchestrator->error)
		g_propagate_error(error, g_steal_pointer(&orchestrator->error));
	return !*error;
}

static void add_override(GPtrArray *overrides, const char *flag, const char *section, const char *key, const char *text)
{
	if (text)
		g_ptr_array_add(overrides, document_of_flag(flag, section, key, text));
}

/* --source alone says how all profiles sample, and replaces none. */
static gboolean says_what_to_sample(char **flags)
{
	for (; *flags; flags++) {
		if (g_str_equal(*flags, "--source"))
			flags++;
		else if (!g_str_has_prefix(*flags, "--source="))
			return TRUE;
	}
	return FALSE;
}

static gboolean run(char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree char *path = NULL, *folder = NULL, *run_folder = NULL, *keep = NULL, *rotate = NULL;
	g_autoptr(GPtrArray) overrides = g_ptr_array_new_with_free_func((GDestroyNotify)node_destroy);
	g_auto(SamplingFlags) flags;
	g_auto(GStrv) rest = NULL, sampling = NULL;
	g_autoptr(Config) config = NULL;
	gboolean version = FALSE, only_checks = FALSE;
	struct config_origin origin;
	const GOptionEntry own[] = {
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &path, "With conf.d beside it (" DEFAULT_CONFIG ")", "FILE" },
		{ "check", 0, 0, G_OPTION_ARG_NONE, &only_checks, "Show what the config would run, or name its mistake",
		  NULL },
		{ "dir", 0, 0, G_OPTION_ARG_FILENAME, &folder, "For batch files (" DEFAULT_SPOOL ")", "FOLDER" },
		{ "run-dir", 0, 0, G_OPTION_ARG_FILENAME, &run_folder, "For the sockets (" RUN_FOLDER ")", "FOLDER" },
		{ "keep", 0, 0, G_OPTION_ARG_STRING, &keep, "The size of all batch files (256M)", "BYTES" },
		{ "rotate", 0, 0, G_OPTION_ARG_STRING, &rotate, "How often a file is begun (10m)", "DURATION" },
		{ "version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL },
		{ 0 },
	};

	sampling_flags_init(&flags, 1, NS_PER_SECOND);
	g_option_context_set_summary(
		context, "Runs the profiles and triggers of its config, and runs on request, until it is stopped.\n"
			 "Flags that say what to sample replace the config's profiles with one, at 19 Hz.");
	rest = sampling_flags_parse(&flags, context, own, argv, error);
	if (!rest)
		return FALSE;
	if (*rest)
		return error_usage(error, "unexpected argument '%s'; `kstrobe record` profiles a command", *rest);
	if (version)
		return puts("kstrobed " KSTROBE_VERSION) >= 0;

	sampling = sampling_flags_extract(own, argv);
	add_override(overrides, "--dir", "spool", "folder", folder);
	add_override(overrides, "--keep", "spool", "size", keep);
	add_override(overrides, "--rotate", "spool", "rotate", rotate);
	add_override(overrides, "--run-dir", "control", "folder", run_folder);
	add_override(overrides, "--source", "capture", "source", flags.options.capture.source);
	origin = (struct config_origin){ path, overrides, says_what_to_sample(sampling) ? sampling : NULL };
	config = config_load(&origin, error);
	return config && (only_checks ? check_config(config, error) : serve(&origin, config, error));
}

static void prepare_process(void)
{
	own_process_survive_failed_writes();
	own_process_raise_file_limit();
	signal(SIGHUP, SIG_IGN);
	/* Threads come and go with runs, and each arena would keep what its last one freed. */
	mallopt(M_ARENA_MAX, 2);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	indexer_main(argc, argv);
	setlocale(LC_CTYPE, "");
	g_set_prgname("kstrobed");
	prepare_process();

	run(argv, &error);
	return error ? error_report(error) : 0;
}
