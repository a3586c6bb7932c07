// SPDX-License-Identifier: GPL-2.0
#include <glib-unix.h>
#include <locale.h>
#include <stdio.h>

#include "daemon/capture/clock.h"
#include "daemon/control.h"
#include "daemon/folder_lock.h"
#include "daemon/sampling_flags.h"
#include "daemon/sinks/stream.h"
#include "daemon/symbolize/indexer/main.h"
#include "lib/error.h"
#include "lib/quantity.h"
#include "lib/unix_socket.h"

#define DEFAULT_FREQUENCY_HZ 19
#define DEFAULT_WINDOW_NS    (10 * NS_PER_SECOND)
#define DEFAULT_FOLDER	     "/var/lib/kstrobe"
#define DEFAULT_KEEP	     "256M"
#define DEFAULT_ROTATE	     "10m"
#define MIN_KEEP_BYTES	     (16U << 10)
#define MAX_KEEP_BYTES	     (G_GUINT64_CONSTANT(1) << 40)

struct settings {
	const struct pipeline_options *pipeline;
	const char *folder, *run_folder;
	guint64 keep_bytes, rotate_ns;
};

static gboolean on_signal(void *loop)
{
	g_main_loop_quit(loop);
	return G_SOURCE_CONTINUE;
}

static gboolean serve(const struct settings *settings, GError **error)
{
	g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
	g_autofree char *stream_path = g_build_filename(settings->run_folder, STREAM_SOCKET, NULL);
	g_autofree char *control_path = g_build_filename(settings->run_folder, CONTROL_SOCKET, NULL);
	g_autoptr(FolderSink) folder = NULL;
	g_autoptr(Server) stream_server = NULL, control_server = NULL;
	g_autoptr(Pipeline) pipeline = NULL;
	struct stream_sink stream;
	struct control control;

	g_unix_signal_add(SIGINT, on_signal, loop);
	g_unix_signal_add(SIGTERM, on_signal, loop);

	pipeline = pipeline_create(settings->pipeline, error);
	if (!pipeline)
		return FALSE;
	folder = folder_sink_create(settings->folder, settings->keep_bytes, settings->rotate_ns, error);
	if (!folder)
		return FALSE;
	/* The lock lasts as long as we do. */
	if (!g_str_equal(settings->run_folder, settings->folder) &&
	    folder_lock(settings->run_folder, 0755, "--run-dir", error) < 0)
		return FALSE;
	stream_server = server_create(stream_path, NULL, NULL, error);
	control_server = stream_server ? server_create(control_path, control_answer, &control, error) : NULL;
	if (!control_server)
		return FALSE;

	control = (struct control){ pipeline, settings->folder, folder, stream_server };
	stream_sink_init(&stream, stream_server);
	pipeline_run(pipeline, (struct sink *[]){ &stream.sink, folder_sink_base(folder), NULL });
	notice("sampling %s; batches go to %s and %s", pipeline_describe(pipeline), settings->folder, stream_path);
	g_main_loop_run(loop);

	pipeline_finish(pipeline);
	while (g_main_context_iteration(NULL, FALSE))
		continue;
	return TRUE;
}

static gboolean run(char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree char *folder = NULL, *run_folder = NULL, *keep = NULL, *rotate = NULL;
	g_auto(SamplingFlags) flags;
	g_auto(GStrv) rest = NULL;
	gboolean version = FALSE;
	struct settings settings = { .pipeline = &flags.options };
	const GOptionEntry own[] = {
		{ "dir", 0, 0, G_OPTION_ARG_FILENAME, &folder, "For batch files (" DEFAULT_FOLDER ")", "FOLDER" },
		{ "run-dir", 0, 0, G_OPTION_ARG_FILENAME, &run_folder, "For the sockets (" RUN_FOLDER ")", "FOLDER" },
		{ "keep", 0, 0, G_OPTION_ARG_STRING, &keep, "The size of all batch files (" DEFAULT_KEEP ")", "BYTES" },
		{ "rotate", 0, 0, G_OPTION_ARG_STRING, &rotate, "How often a file is begun (" DEFAULT_ROTATE ")",
		  "DURATION" },
		{ "version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL },
		{ 0 },
	};

	sampling_flags_init(&flags, DEFAULT_FREQUENCY_HZ, DEFAULT_WINDOW_NS);
	g_option_context_set_summary(context,
				     "Samples the whole system at 19 Hz until it is stopped, and closes a batch "
				     "every 10 s.");
	rest = sampling_flags_parse(&flags, context, own, argv, error);
	if (!rest)
		return FALSE;
	if (*rest)
		return error_usage(error, "unexpected argument '%s'; `kstrobe record` profiles a command", *rest);
	if (version)
		return puts("kstrobed " KSTROBE_VERSION) >= 0;

	settings.folder = folder ?: DEFAULT_FOLDER;
	settings.run_folder = run_folder ?: RUN_FOLDER;
	return quantity_parse_bytes("--keep", keep ?: DEFAULT_KEEP, MIN_KEEP_BYTES, MAX_KEEP_BYTES,
				    &settings.keep_bytes, error) &&
	       quantity_parse_duration("--rotate", rotate ?: DEFAULT_ROTATE, &settings.rotate_ns, error) &&
	       serve(&settings, error);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	indexer_main(argc, argv);
	setlocale(LC_CTYPE, "");
	g_set_prgname("kstrobed");
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGHUP, SIG_IGN);

	run(argv, &error);
	return error ? error_report(error) : 0;
}
