// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/socket.h>

#include "daemon/policy/config.h"
#include "daemon/policy/fleet/handout.h"
#include "daemon/sinks/file.h"
#include "lib/error.h"
#include "lib/quantity.h"
#include "tools/cli/commands.h"
#include "tools/cli/control_client.h"
#include "tools/cli/presenter_flags.h"
#include "tools/cli/run_fleet.h"
#include "tools/cli/server_flags.h"

#define DEFAULT_DURATION "10s"
#define NO_HOSTS	 G_MININT
#define SHOWN_ROWS	 20

static int daemon_fd;

/* The daemon then ends the run, and sends what it has. A second signal ends us. */
static void on_signal(int number)
{
	signal(number, SIG_DFL);
	shutdown(daemon_fd, SHUT_WR);
}

static void write_batch(FileSink *file, ProtobufCBinaryData batch)
{
	g_autoptr(GBytes) encoded = g_bytes_new_static(batch.data, batch.len);

	file->sink.write(&file->sink, NULL, encoded);
}

static gboolean conclude(FileSink *file, const Kstrobe__V1__Run *run, GError **error)
{
	if (!file_sink_finish(file, error))
		return FALSE;
	if (*run->why)
		notice("the run was ended early, since %s", run->why);
	notice("wrote the run to %s", file->path);
	return TRUE;
}

/* The file is made once the run has begun, so that no refusal costs the earlier recording. */
static gboolean follow(Input *input, const char *path, GError **error)
{
	g_autoptr(FileSink) file = NULL;

	for (;;) {
		g_autoptr(MessagePool) pool = message_pool_create();
		const Kstrobe__V1__Response *response = control_client_read(input, pool, error);

		if (!response)
			return FALSE;
		if (response->kind_case == KSTROBE__V1__RESPONSE__KIND_WAITS)
			notice("waiting, since %s", response->waits);
		if (response->kind_case == KSTROBE__V1__RESPONSE__KIND_BEGUN && !file) {
			file = file_sink_create(path, error);
			if (!file)
				return FALSE;
			notice("sampling %s", response->begun);
		}
		if (response->kind_case == KSTROBE__V1__RESPONSE__KIND_BATCH && file)
			write_batch(file, response->batch);
		if (response->kind_case == KSTROBE__V1__RESPONSE__KIND_FINISHED && file)
			return conclude(file, response->finished, error);
	}
}

static gboolean show(const char *path, GError **error)
{
	g_auto(Presenter) presenter = { .rows = SHOWN_ROWS };
	g_autoptr(Profile) profile = NULL;

	if (g_str_equal(path, "-") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return TRUE;
	if (presenter_prepare(&presenter, error))
		profile = selection_read_files(presenter.selection, (const char *const[]){ path, NULL }, error);
	return profile && presenter_show(&presenter, profile, stdout, error);
}

static gboolean ask(const char *socket, Kstrobe__V1__RunRequest *run, const char *path, GError **error)
{
	Kstrobe__V1__Request request = KSTROBE__V1__REQUEST__INIT;
	g_autoptr(Input) input = NULL;

	request.kind_case = KSTROBE__V1__REQUEST__KIND_RUN;
	request.run = run;
	input = control_client_open(socket, &request, 0, &daemon_fd, error);
	if (!input)
		return FALSE;

	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	signal(SIGXFSZ, SIG_IGN);
	return follow(input, path, error);
}

/* The config's token is that to send, so it is of no use here. */
static gboolean find_collector(ServerFlags *server, const char *config_path, GError **error)
{
	g_autoptr(Config) config =
		server->url ? NULL : config_load(&(struct config_origin){ .path = config_path }, error);

	if (!server->url && !config) {
		g_prefix_error(error, "--hosts needs --server, since kstrobed's config cannot be read: ");
		return FALSE;
	}
	if (config && !config->collector.url)
		return error_usage(error, "--hosts needs --server, since kstrobed's config has no collector.url");
	if (config) {
		server->url = g_strdup(config->collector.url);
		server->ca_file = server->ca_file ?: g_strdup(config->collector.ca_file);
	}
	return server_flags_prepare(server, error);
}

int command_run(int argc G_GNUC_UNUSED, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree char *duration = NULL, *output = NULL, *service = NULL, *socket = NULL, *config = NULL;
	g_auto(ServerFlags) server = { 0 };
	Kstrobe__V1__RunRequest run = KSTROBE__V1__RUN_REQUEST__INIT;
	g_auto(SamplingFlags) flags;
	g_auto(GStrv) rest = NULL, sampling = NULL;
	int priority = REQUEST_PRIORITY, hosts = NO_HOSTS;
	gboolean is_done;
	g_autoptr(GArray) own = g_array_new(TRUE, FALSE, sizeof(GOptionEntry));
	const GOptionEntry options[] = {
		{ "service", 0, 0, G_OPTION_ARG_STRING, &service,
		  "A service of the daemon's config or, with --hosts, a value of the label", "NAME" },
		{ "hosts", 0, 0, G_OPTION_ARG_INT, &hosts, "On up to this many hosts of a fleet, through its collector",
		  "N" },
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &config,
		  "kstrobed's, which names the collector if --server does not", "FILE" },
		{ "duration", 'd', 0, G_OPTION_ARG_STRING, &duration, "The default is " DEFAULT_DURATION, "DURATION" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The default is " DEFAULT_RECORDING, "FILE" },
		{ "priority", 0, 0, G_OPTION_ARG_INT, &priority, "From 0 to 100; the default is 50", "N" },
		{ "force", 0, 0, G_OPTION_ARG_NONE, &run.force, "For root: go past the daemon's budgets", NULL },
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, &socket, "The default is " DEFAULT_CONTROL_SOCKET, "PATH" },
	};

	g_array_append_vals(own, options, G_N_ELEMENTS(options));
	server_flags_append_options(&server, own);
	sampling_flags_init(&flags, 1, NS_PER_SECOND);
	flags.takes_script = TRUE;
	g_option_context_set_summary(
		context, "Has kstrobed sample for a while, at 99 Hz and within its safeguards, and shows the result.");
	rest = sampling_flags_parse(&flags, context, (const GOptionEntry *)own->data, argv, error);
	if (!rest || !quantity_parse_duration("-d", duration ?: DEFAULT_DURATION, &run.duration_ns, error))
		return COMMAND_ERROR;
	if (*rest)
		error_usage(error, "run takes no argument '%s'; `kstrobe record` profiles a command", *rest);
	else if (priority < 0 || priority > MAX_PRIORITY)
		error_usage(error, "--priority takes a number from 0 to %d, not %d", MAX_PRIORITY, priority);
	else if (hosts == NO_HOSTS && (server.url || server.token_file || server.ca_file || config))
		error_usage(error, "a run through a collector needs --hosts, with the most hosts to take");
	else if (hosts != NO_HOSTS && (run.force || socket))
		error_usage(error, "--force and --socket are for this host's daemon, and do not go with --hosts");
	else if (hosts != NO_HOSTS && (hosts < 1 || hosts > FLEET_MAX_RUN_HOSTS))
		error_usage(error, "--hosts takes a number from 1 to %d, not %d", FLEET_MAX_RUN_HOSTS, hosts);
	if (*error)
		return COMMAND_ERROR;

	run.flags = sampling = sampling_flags_extract((const GOptionEntry *)own->data, argv);
	run.n_flags = g_strv_length(sampling);
	run.service = service ?: "";
	run.priority = priority;
	output = output ?: g_strdup(DEFAULT_RECORDING);
	if (hosts == NO_HOSTS)
		is_done = ask(socket ?: DEFAULT_CONTROL_SOCKET, &run, output, error);
	else
		is_done = handout_check_run(sampling, run.service, run.duration_ns, priority, error) &&
			  find_collector(&server, config, error) &&
			  run_fleet(&server.peer,
				    &(struct fleet_run){ run.service, duration ?: DEFAULT_DURATION, sampling, hosts,
							 priority, flags.options.keeps_times },
				    output, error);
	return is_done && show(output, error) ? 0 : COMMAND_ERROR;
}
