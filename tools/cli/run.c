// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/socket.h>

#include "daemon/policy/config.h"
#include "daemon/sinks/file.h"
#include "lib/error.h"
#include "lib/quantity.h"
#include "tools/cli/commands.h"
#include "tools/cli/control_client.h"
#include "tools/cli/presenter_flags.h"

#define DEFAULT_DURATION "10s"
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
	return follow(input, path, error) && show(path, error);
}

int command_run(int argc G_GNUC_UNUSED, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("run");
	g_autofree char *duration = NULL, *output = NULL, *service = NULL, *socket = NULL;
	Kstrobe__V1__RunRequest run = KSTROBE__V1__RUN_REQUEST__INIT;
	g_auto(SamplingFlags) flags;
	g_auto(GStrv) rest = NULL, sampling = NULL;
	int priority = REQUEST_PRIORITY;
	const GOptionEntry own[] = {
		{ "service", 0, 0, G_OPTION_ARG_STRING, &service, "A service of the daemon's config", "NAME" },
		{ "duration", 'd', 0, G_OPTION_ARG_STRING, &duration, "The default is " DEFAULT_DURATION, "DURATION" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The default is " DEFAULT_RECORDING, "FILE" },
		{ "priority", 0, 0, G_OPTION_ARG_INT, &priority, "From 0 to 100; the default is 50", "N" },
		{ "force", 0, 0, G_OPTION_ARG_NONE, &run.force, "For root: go past the daemon's budgets", NULL },
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, &socket, "The default is " DEFAULT_CONTROL_SOCKET, "PATH" },
		{ 0 },
	};

	sampling_flags_init(&flags, 1, NS_PER_SECOND);
	g_option_context_set_summary(
		context, "Has kstrobed sample for a while, at 99 Hz and within its safeguards, and shows the result.");
	rest = sampling_flags_parse(&flags, context, own, argv, error);
	if (!rest || !quantity_parse_duration("-d", duration ?: DEFAULT_DURATION, &run.duration_ns, error))
		return COMMAND_ERROR;
	if (*rest)
		error_usage(error, "run takes no argument '%s'; `kstrobe record` profiles a command", *rest);
	else if (priority < 0 || priority > MAX_PRIORITY)
		error_usage(error, "--priority takes a number from 0 to %d, not %d", MAX_PRIORITY, priority);
	if (*error)
		return COMMAND_ERROR;

	run.flags = sampling = sampling_flags_extract(own, argv);
	run.n_flags = g_strv_length(sampling);
	run.service = service ?: "";
	run.priority = priority;
	return ask(socket ?: DEFAULT_CONTROL_SOCKET, &run, output ?: DEFAULT_RECORDING, error) ? 0 : COMMAND_ERROR;
}
