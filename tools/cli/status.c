// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/capture/device.h"
#include "kstrobe/v1/control.pb-c.h"
#include "lib/error.h"
#include "lib/protobuf.h"
#include "lib/text.h"
#include "lib/unix_socket.h"
#include "lib/view.h"
#include "tools/cli/commands.h"

#define DEFAULT_SOCKET	   RUN_FOLDER "/" CONTROL_SOCKET
#define TIMEOUT_S	   5
#define MAX_RESPONSE_BYTES (1U << 20)

static G_GNUC_PRINTF(2, 3) void print_row(const char *heading, const char *format, ...)
{
	g_autofree char *text = NULL, *safe = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	safe = text_for_terminal(text);
	printf("%-10s%s\n", heading, safe);
}

static gboolean show_module(void)
{
	g_autoptr(GError) error = NULL;
	struct kstrobe_hello hello;
	int fd = device_open(&hello, &error);

	if (fd < 0) {
		print_row("Module:", "%s", error->message);
		return FALSE;
	}
	close(fd);
	print_row("Module:", "%.*s, API %u.%u; captures running: %u", (int)sizeof(hello.version), hello.version,
		  hello.api_major, hello.api_minor, hello.running);
	return TRUE;
}

/* Returns the size of the answer, which ends when the daemon closes the socket, or -1. */
static ssize_t exchange(int fd, guint8 *answer)
{
	Kstrobe__V1__StatusRequest question = KSTROBE__V1__STATUS_REQUEST__INIT;
	Kstrobe__V1__Request request = KSTROBE__V1__REQUEST__INIT;
	struct timeval timeout = { .tv_sec = TIMEOUT_S };
	g_autoptr(GBytes) bytes = NULL;

	request.kind_case = KSTROBE__V1__REQUEST__KIND_STATUS;
	request.status = &question;
	bytes = message_pack_delimited(&request.base);
	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    send(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), MSG_NOSIGNAL) < 0)
		return -1;
	return recv(fd, answer, MAX_RESPONSE_BYTES, MSG_WAITALL);
}

static const Kstrobe__V1__Status *ask_daemon(const char *path, MessagePool *pool, GError **error)
{
	guint8 *answer = message_pool_array(pool, MAX_RESPONSE_BYTES, 1);
	const Kstrobe__V1__Response *response = NULL;
	int fd = unix_socket_connect(path, error);
	guint64 length;
	ssize_t size;
	gsize prefix;

	if (fd < 0)
		return NULL;
	size = exchange(fd, answer);
	close(fd);

	prefix = varint_read(answer, MAX(size, 0), &length);
	if (prefix && length == size - prefix)
		response = message_pool_unpack(pool, &kstrobe__v1__response__descriptor, answer + prefix, length, NULL);
	if (response && response->kind_case == KSTROBE__V1__RESPONSE__KIND_STATUS)
		return response->status;

	if (response && response->kind_case == KSTROBE__V1__RESPONSE__KIND_ERROR)
		error_failed(error, "%s", response->error);
	else
		error_failed(error, "%s gave no status within %d s; is kstrobed stopped, or is that another socket?",
			     path, TIMEOUT_S);
	return NULL;
}

static void show_run(const Kstrobe__V1__Run *run)
{
	g_autofree char *duration = amount_describe(run->duration_ns, UNIT_NANOSECONDS);

	print_row("Sampling:", "%s, for %s", run->description, duration);
	print_row("Samples:",
		  "%" G_GUINT64_FORMAT " kept, %" G_GUINT64_FORMAT " lost, %" G_GUINT64_FORMAT
		  " throttled; batches: %" G_GUINT64_FORMAT,
		  run->samples, run->lost, run->throttled, run->batches);
}

static void show_daemon(const Kstrobe__V1__Status *status)
{
	g_autofree char *memory = g_format_size(status->peak_memory_bytes);
	g_autofree char *stored = g_format_size(status->folder_bytes);
	guint64 duration_ns = 0, module_ns = 0;

	print_row("Daemon:", "%s, pid %u", status->version, status->pid);
	for (gsize i = 0; i < status->n_runs; i++) {
		show_run(status->runs[i]);
		duration_ns = MAX(duration_ns, status->runs[i]->duration_ns);
		module_ns += status->runs[i]->module_cost_ns;
	}
	print_row("Cost:", "of one CPU, %.3f%% in the module and %.3f%% in the daemon; at most %s of memory",
		  amount_percent(module_ns, duration_ns), amount_percent(status->cpu_ns, duration_ns), memory);
	print_row("Files:", "%s in %s; batches not written: %" G_GUINT64_FORMAT, stored, status->folder,
		  status->unwritten_batches);
	print_row("Stream:", "readers: %u; disconnected for falling behind: %" G_GUINT64_FORMAT, status->stream_readers,
		  status->dropped_readers);
}

int command_status(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("status");
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GError) silence = NULL;
	g_autofree char *path = NULL;
	const Kstrobe__V1__Status *status;
	gboolean has_module;
	const GOptionEntry options[] = {
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, &path, "The default is " DEFAULT_SOCKET, "PATH" },
		{ 0 },
	};

	g_option_context_set_summary(context,
				     "Shows what the module and the daemon are doing. Fails if it finds neither.");
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error))
		return COMMAND_ERROR;
	if (argc > 1) {
		error_usage(error, "status takes no argument '%s'; --socket names the socket", argv[1]);
		return COMMAND_ERROR;
	}

	has_module = show_module();
	status = ask_daemon(path ?: DEFAULT_SOCKET, pool, &silence);
	if (status) {
		show_daemon(status);
		return 0;
	}
	print_row("Daemon:", "%s", silence->message);
	return has_module && silence->code == KSTROBE_ERROR_NO_DAEMON ? 0 : KSTROBE_ERROR_FAILED;
}
