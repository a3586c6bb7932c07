// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/error.h"
#include "lib/read/batches.h"
#include "tools/cli/commands.h"
#include "tools/cli/presenter.h"

#define DEFAULT_SOCKET "/run/kstrobe/stream.sock"
#define RAW_FORMAT     "batch"

static void explain_connect_error(const char *path, int cause, GError **error)
{
	if (cause == ENOENT || cause == ECONNREFUSED)
		error_failed(error, "no daemon listens on %s; start kstrobed, or name its socket with --socket", path);
	else if (cause == EACCES)
		error_failed(error, "no permission to connect to %s; run as root, or as the user that kstrobed runs as",
			     path);
	else
		error_failed(error, "cannot connect to %s: %s", path, g_strerror(cause));
}

static Input *connect_to_daemon(const char *path, GError **error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd;

	if (!*path || g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) >= sizeof(address.sun_path)) {
		error_usage(error, "a socket's path has from 1 to %zu bytes", sizeof(address.sun_path) - 1);
		return NULL;
	}

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return input_from_socket(fd, path);

	explain_connect_error(path, errno, error);
	if (fd >= 0)
		close(fd);
	return NULL;
}

/* With no @presenter, passes the batch on as it came. */
static gboolean print_batch(Input *input, const Presenter *presenter, GError **error)
{
	g_autoptr(GError) fault = NULL;
	gsize size, available;
	g_autoptr(Profile) batch = batches_peek_plain(input, &size, &fault);

	if (!batch)
		return input_check(input, error) &&
		       error_failed(error, "a batch from %s cannot be read: %s", input_name(input), fault->message);

	if (!presenter)
		fwrite(input_peek(input, size, &available), 1, size, stdout);
	else if (batch->series->len && !presenter_show(presenter, batch, stdout, error))
		return FALSE;
	input_skip(input, size);

	if (fflush(stdout) || ferror(stdout))
		return error_errno(error, "cannot write to standard output");
	return TRUE;
}

static gboolean follow(const char *path, const Presenter *presenter, gint64 count, GError **error)
{
	g_autoptr(Input) input = connect_to_daemon(path, error);
	gint64 printed = 0;

	if (!input)
		return FALSE;

	for (; (!count || printed < count) && !input_at_end(input); printed++)
		if (!print_batch(input, presenter, error))
			return FALSE;

	if (!input_check(input, error))
		return FALSE;
	if (printed < count)
		return error_failed(error,
				    "the daemon closed %s after %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " batches",
				    path, printed, count);
	if (!count)
		notice("the daemon closed %s", path);
	return TRUE;
}

static gboolean check_usage(Presenter *presenter, gboolean raw, gint64 count, GError **error)
{
	if (count < 0)
		return error_usage(error, "--count takes a number of batches, or 0 for no end");
	if (!raw)
		return presenter_prepare(presenter, error);

	if (presenter->value || presenter->by || presenter->event || presenter->lines)
		return error_usage(error,
				   "--format " RAW_FORMAT " passes batches on whole, and takes no other choices");
	if (isatty(STDOUT_FILENO))
		return error_usage(error,
				   "--format " RAW_FORMAT " is binary, and the output is a terminal; redirect it");
	return TRUE;
}

int command_stream(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("stream");
	g_auto(Presenter) presenter = { .is_stream = TRUE, .own_format = RAW_FORMAT };
	g_autofree char *path = NULL;
	gint64 count = 0;
	gboolean raw;
	const GOptionEntry options[] = {
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, &path, "The default is " DEFAULT_SOCKET, "PATH" },
		{ "count", 'n', 0, G_OPTION_ARG_INT64, &count, "Stop after this many batches", "N" },
		{ 0 },
	};

	g_option_context_set_summary(context, "Prints each batch that kstrobed closes, as it comes.");
	g_option_context_add_main_entries(context, options, NULL);
	presenter_add_options(&presenter, context);
	if (!g_option_context_parse(context, &argc, &argv, error))
		return COMMAND_ERROR;
	if (argc > 1) {
		error_usage(error, "stream takes no argument '%s'; --socket names the socket", argv[1]);
		return COMMAND_ERROR;
	}

	raw = presenter.format_name && !g_ascii_strcasecmp(presenter.format_name, RAW_FORMAT);
	if (!check_usage(&presenter, raw, count, error) ||
	    !follow(path ? path : DEFAULT_SOCKET, raw ? NULL : &presenter, count, error))
		return COMMAND_ERROR;
	return 0;
}
