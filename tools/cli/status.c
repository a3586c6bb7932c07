// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "daemon/capture/device.h"
#include "lib/error.h"
#include "lib/metrics.h"
#include "lib/text.h"
#include "lib/view.h"
#include "tools/cli/commands.h"
#include "tools/cli/control_client.h"

#define COUNT "%" G_GUINT64_FORMAT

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

/* It lasts as long as the program. */
static const char *span(guint64 ns)
{
	guint64 minutes = ns / 60000000000;
	g_autofree char *text = minutes < 2	? amount_describe(ns, UNIT_NANOSECONDS)
				: minutes < 120 ? g_strdup_printf(COUNT " min", minutes)
						: g_strdup_printf("%.1f h", (double)minutes / 60);

	return g_intern_string(text);
}

static void show_run(const Kstrobe__V1__Run *run)
{
	if (run->waits) {
		print_row("Waiting:", "%s (%s, priority %u), since %s", run->name, run->started_by, run->priority,
			  run->why);
		return;
	}
	print_row("Sampling:", "%s (%s, priority %u): %s, for %s%s%s", run->name, run->started_by, run->priority,
		  *run->description ? run->description : "starting", span(run->duration_ns),
		  run->planned_ns ? " of " : "", run->planned_ns ? span(run->planned_ns) : "");
	print_row("Samples:", COUNT " kept, " COUNT " lost, " COUNT " throttled; batches: " COUNT, run->samples,
		  run->lost, run->throttled, run->batches);
}

static void show_profile(const Kstrobe__V1__Profile *profile)
{
	g_autofree char *when = profile->every_ns
					? g_strdup_printf("%s in every %s, next in %s", span(profile->duration_ns),
							  span(profile->every_ns), span(profile->next_in_ns))
					: g_strdup("without a pause");

	print_row(
		"Profile:", "%s: %s; runs: " COUNT " ended, " COUNT " skipped; samples: " COUNT ", and " COUNT " lost",
		profile->name, when, profile->runs, profile->skipped_runs, profile->samples, profile->lost);
	if (profile->target_per_hour > 0)
		print_row("",
			  "%.0f samples an hour wanted%s%s, %.0f measured after " COUNT
			  " rounds; now a probability of %.3g and a period of " COUNT,
			  profile->target_per_hour, profile->target_is_fleets ? " of the fleet" : "",
			  profile->unreachable ? " and out of reach" : "", profile->measured_per_hour, profile->rounds,
			  profile->probability, profile->period);
	if (*profile->problem)
		print_row("", "it cannot run: %s", profile->problem);
}

static void show_trigger(const Kstrobe__V1__Trigger *trigger)
{
	print_row("Trigger:", "%s: at %.0f, fires above %.15g; firings: " COUNT "%s%s", trigger->name, trigger->value,
		  trigger->threshold, trigger->firings, trigger->quiet_ns ? "; quiet for " : "",
		  trigger->quiet_ns ? span(trigger->quiet_ns) : "");
	if (*trigger->problem)
		print_row("", "it has no reading: %s", trigger->problem);
}

static void show_sinks(const Kstrobe__V1__Status *status)
{
	g_autofree char *stored = g_format_size(status->folder_bytes);

	print_row("Files:", "%s in %s; batches not written: " COUNT, stored, status->folder, status->unwritten_batches);
	print_row("Stream:", "readers: %u; disconnected for falling behind: " COUNT, status->stream_readers,
		  status->dropped_readers);
	for (gsize i = 0; i < status->n_sinks; i++) {
		const Kstrobe__V1__Sink *sink = status->sinks[i];

		print_row(i ? "" : "Batches:",
			  "%s: " COUNT " written, " COUNT " not yet named; dropped: " COUNT
			  " over the write rate, " COUNT " from a full disk, " COUNT " failed",
			  sink->name, sink->written, sink->pending, sink->over_rate, sink->evicted, sink->failed);
	}
}

static void show_fleet(const Kstrobe__V1__Fleet *fleet)
{
	print_row("Fleet:", "as %s; polls answered: " COUNT "; the collector's config: %s; its runs: %s", fleet->host,
		  fleet->polls,
		  !fleet->takes_config	  ? "off"
		  : *fleet->config_digest ? fleet->config_digest
					  : "none",
		  fleet->takes_runs ? "on" : "off");
	if (*fleet->config_error)
		print_row("", "its newest config is refused: %s", fleet->config_error);
	if (*fleet->poll_error)
		print_row("", "the last poll failed: %s", fleet->poll_error);
}

static void show_push(const Kstrobe__V1__Push *push)
{
	g_autofree char *backlog = g_format_size(push->backlog_bytes);

	print_row("Push:",
		  "%s at %s: " COUNT " sent, " COUNT " waiting (%s)%s; lost: " COUNT " refused, " COUNT
		  " deleted unsent",
		  push->name, push->url, push->sent, push->backlog, backlog,
		  push->over_rate ? " for its write rate" : "", push->refused, push->evicted);
	if (*push->problem)
		print_row("", "it cannot send: %s", push->problem);
	if (*push->last_refusal)
		print_row("", "the last refusal: %s", push->last_refusal);
}

static void show_daemon(const Kstrobe__V1__Status *status)
{
	g_autofree char *memory = g_format_size(status->memory_bytes);

	print_row("Daemon:", "%s, pid %u, up for %s", status->version, status->pid, span(status->uptime_ns));
	if (*status->config_error)
		print_row("Config:", "the last reload failed: %s", status->config_error);
	if (status->fleet)
		show_fleet(status->fleet);
	for (gsize i = 0; i < status->n_runs; i++)
		show_run(status->runs[i]);
	print_row("Queue:",
		  COUNT " running, " COUNT " waiting; runs refused: " COUNT ", forced: " COUNT
			", stopped for a budget: " COUNT "; PMU counters: " COUNT,
		  status->running, status->waiting, status->refused_runs, status->forced_runs, status->shed_runs,
		  status->pmu_counters);
	if (*status->overload)
		print_row("", "%s, so no run starts", status->overload);
	for (gsize i = 0; i < status->n_profiles; i++)
		show_profile(status->profiles[i]);
	for (gsize i = 0; i < status->n_triggers; i++)
		show_trigger(status->triggers[i]);
	print_row("Cost:", "of one CPU, %.3f%% in the module and %.3f%% in the daemon; %s of memory",
		  amount_percent(status->module_cpu_ns, status->uptime_ns),
		  amount_percent(status->cpu_ns, status->uptime_ns), memory);
	show_sinks(status);
	for (gsize i = 0; i < status->n_pushes; i++)
		show_push(status->pushes[i]);
}

static int show_metrics(const char *path, MessagePool *pool, GError **error)
{
	const Kstrobe__V1__Status *status = control_client_status(path, pool, error);
	g_autofree char *text = status ? metrics_of_status(status) : NULL;

	return text && fputs(text, stdout) >= 0 ? 0 : COMMAND_ERROR;
}

int command_status(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GError) silence = NULL;
	g_autofree char *path = NULL, *format = NULL;
	const Kstrobe__V1__Status *status;
	gboolean has_module;
	const GOptionEntry options[] = {
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, &path, "The default is " DEFAULT_CONTROL_SOCKET, "PATH" },
		{ "format", 'f', 0, G_OPTION_ARG_STRING, &format, "The default is text", "text|prometheus" },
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

	if (format && !g_ascii_strcasecmp(format, "prometheus"))
		return show_metrics(path ?: DEFAULT_CONTROL_SOCKET, pool, error);
	if (format && g_ascii_strcasecmp(format, "text") != 0) {
		error_usage(error, "--format takes text|prometheus, not '%s'", format);
		return COMMAND_ERROR;
	}

	has_module = show_module();
	status = control_client_status(path ?: DEFAULT_CONTROL_SOCKET, pool, &silence);
	if (status) {
		show_daemon(status);
		return 0;
	}
	print_row("Daemon:", "%s", silence->message);
	return has_module && silence->code == KSTROBE_ERROR_NO_DAEMON ? 0 : KSTROBE_ERROR_FAILED;
}
