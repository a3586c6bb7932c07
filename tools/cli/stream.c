// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "lib/error.h"
#include "lib/read/batches.h"
#include "lib/unix_socket.h"
#include "tools/cli/commands.h"
#include "tools/cli/presenter_flags.h"

#define DEFAULT_SOCKET RUN_FOLDER "/" STREAM_SOCKET
#define RAW_FORMAT     "batch"

struct streaming {
	Input *input;
	const Presenter *presenter; /* NULL to pass batches on as they came */
	gint64 printed;
	gboolean has_passed_over;
};

/* The daemon's runs share the stream, so many a batch lacks the event or profiler that was asked for. */
static gboolean is_wanted(struct streaming *streaming, Profile *batch)
{
	const Presenter *presenter = streaming->presenter;
	g_autoptr(GPtrArray) series = NULL;
	g_autoptr(GError) lack = NULL;

	if (!presenter || (!presenter->event && !presenter->profiler))
		return TRUE;
	series = presenter_choose_series(presenter, batch, FALSE, &lack);
	if (lack && !streaming->has_passed_over)
		notice("passing over batches like this one: %s", lack->message);
	streaming->has_passed_over |= lack != NULL;
	return series != NULL;
}

static gboolean print_batch(struct streaming *streaming, Profile *batch, gsize size, GError **error)
{
	const Presenter *presenter = streaming->presenter;
	gsize available;

	if (!presenter) {
		fwrite(input_peek(streaming->input, size, &available), 1, size, stdout);
	} else if (batch->series->len) {
		selection_mark(presenter->selection, batch);
		if (!presenter_show(presenter, batch, stdout, error))
			return FALSE;
	}
	streaming->printed++;
	return (!fflush(stdout) && !ferror(stdout)) || error_errno(error, "cannot write to standard output");
}

static gboolean take_batch(struct streaming *streaming, GError **error)
{
	g_autoptr(GError) fault = NULL;
	Input *input = streaming->input;
	gsize size;
	g_autoptr(Profile) batch = batches_peek_plain(input, &size, &fault);

	if (!batch)
		return input_check(input, error) &&
		       error_failed(error, "a batch from %s cannot be read: %s", input_name(input), fault->message);
	if (is_wanted(streaming, batch) && !print_batch(streaming, batch, size, error))
		return FALSE;
	input_skip(input, size);
	return TRUE;
}

static gboolean follow(const char *path, const Presenter *presenter, gint64 count, GError **error)
{
	int fd = unix_socket_connect(path, error);
	g_autoptr(Input) input = fd < 0 ? NULL : input_from_socket(fd, path);
	struct streaming streaming = { .input = input, .presenter = presenter };

	if (!input)
		return FALSE;

	while ((!count || streaming.printed < count) && !input_at_end(input))
		if (!take_batch(&streaming, error))
			return FALSE;

	if (!input_check(input, error))
		return FALSE;
	if (streaming.printed < count)
		return error_failed(error,
				    "the daemon closed %s after %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " batches",
				    path, streaming.printed, count);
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

	if (presenter->value || presenter->where || presenter->by || presenter->schemas || presenter->event ||
	    presenter->profiler || presenter->function || presenter->lines || presenter->full_names ||
	    presenter->rows != G_MININT)
		return error_usage(error,
				   "--format " RAW_FORMAT " passes batches on whole, and takes no other choices");
	if (isatty(STDOUT_FILENO))
		return error_usage(error,
				   "--format " RAW_FORMAT " is binary, and the output is a terminal; redirect it");
	return TRUE;
}

int command_stream(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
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
