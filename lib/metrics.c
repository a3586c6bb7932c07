// SPDX-License-Identifier: GPL-2.0
#include "lib/metrics.h"

#include <string.h>

/* A counter's name ends in _total. A field in nanoseconds gives seconds, and one of text whether it has any. */
struct metric {
	const char *field, *name, *help;
};

static const struct metric of_daemon[] = {
	{ "uptime_ns", "uptime_seconds", "Since the daemon started." },
	{ "cpu_ns", "daemon_cpu_seconds_total", "CPU time of the daemon and its indexers." },
	{ "module_cpu_ns", "module_cpu_seconds_total", "CPU time that the module took for samples." },
	{ "memory_bytes", "memory_bytes", "The daemon's own memory and the module's buffers." },
	{ "peak_memory_bytes", "peak_resident_bytes", "The most that the daemon has had resident." },
	{ "samples", "samples_total", "Samples kept." },
	{ "lost", "lost_samples_total", "Samples lost." },
	{ "throttled", "throttled_samples_total", "Samples taken at a period that a budget had lengthened." },
	{ "running", "running_runs", "Runs that are going on." },
	{ "waiting", "waiting_runs", "Runs in the queue." },
	{ "refused_runs", "refused_runs_total", "Runs that could never fit, or found the queue full." },
	{ "forced_runs", "forced_runs_total", "Runs that root forced past the budgets." },
	{ "shed_runs", "shed_runs_total", "Runs stopped since kstrobe was over a budget." },
	{ "overload", "overloaded", "Whether kstrobe is over a budget." },
	{ "config_error", "config_reload_failed", "Whether the last reload failed." },
	{ "pmu_counters", "pmu_counters", "Counters of the PMU that runs may share." },
	{ "stream_readers", "stream_readers", "Connections to the stream." },
	{ "dropped_readers", "dropped_readers_total", "Readers disconnected for falling behind." },
	{},
};

static const struct metric of_profiles[] = {
	{ "runs", "profile_runs_total", "Runs that have ended." },
	{ "skipped_runs", "profile_skipped_runs_total", "Runs that were due and did not take place." },
	{ "samples", "profile_samples_total", "Samples taken, before those of other services are left out." },
	{ "lost", "profile_lost_samples_total", "Samples lost." },
	{ "problem", "profile_failing", "Whether its last run failed." },
	{ "probability", "profile_probability", "The share of the time that it runs." },
	{ "period", "profile_period", "The period that its target has led to, or 0." },
	{ "target_per_hour", "profile_target_samples_per_hour", "Its target, or 0." },
	{ "measured_per_hour", "profile_measured_samples_per_hour", "Its rate in the last round of tuning." },
	{ "rounds", "profile_tuning_rounds_total", "Rounds of tuning." },
	{ "unreachable", "profile_target_unreachable", "Whether its target is out of reach." },
	{},
};

static const struct metric of_triggers[] = {
	{ "value", "trigger_value", "Its last reading, in percent, bytes or new processes." },
	{ "threshold", "trigger_threshold", "What it fires above." },
	{ "firings", "trigger_firings_total", "How often it has fired." },
	{ "quiet_ns", "trigger_quiet_seconds", "Until it may fire again." },
	{ "problem", "trigger_failing", "Whether it has no reading." },
	{},
};

static const struct metric of_sinks[] = {
	{ "written", "sink_written_batches_total", "Batches written." },
	{ "over_rate", "sink_over_rate_batches_total", "Batches dropped for the limit on its write rate." },
	{ "failed", "sink_failed_batches_total", "Batches that could not be written." },
	{ "evicted", "sink_evicted_batches_total", "Old batches deleted to make room on a full disk." },
	{ "pending", "sink_pending_batches", "Raw batches that wait for names." },
	{ "stored_bytes", "sink_stored_bytes", "The size of its files." },
	{},
};

static const struct metric of_pushes[] = {
	{ "sent", "push_sent_batches_total", "Batches that the server has acknowledged." },
	{ "refused", "push_refused_batches_total", "Batches that were refused for good, and skipped." },
	{ "evicted", "push_evicted_batches_total", "Batches that the spool deleted before they were sent." },
	{ "backlog", "push_backlog_batches", "Batches that wait to be sent." },
	{ "backlog_bytes", "push_backlog_bytes", "Their size in the spool." },
	{ "sent_bytes", "push_sent_bytes_total", "The size of the requests that were acknowledged." },
	{ "failed_attempts", "push_failed_attempts_total", "Attempts that failed, and were to be repeated." },
	{ "problem", "push_failing", "Whether the last attempt failed." },
	{ "over_rate", "push_over_rate", "Whether it waits for the limit on its write rate." },
	{},
};

static const void *field_of(const ProtobufCMessage *message, const char *name, ProtobufCType *type)
{
	const ProtobufCFieldDescriptor *field =
		protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);

	*type = field->type;
	return (const char *)message + field->offset;
}

static double value_of(const ProtobufCMessage *message, const char *name)
{
	ProtobufCType type;
	const void *value = field_of(message, name, &type);

	if (type == PROTOBUF_C_TYPE_STRING)
		return **(char *const *)value != '\0';
	if (type == PROTOBUF_C_TYPE_DOUBLE)
		return *(const double *)value;
	if (type != PROTOBUF_C_TYPE_UINT64)
		return *(const guint32 *)value;
	return (double)*(const guint64 *)value / (g_str_has_suffix(name, "_ns") ? 1e9 : 1);
}

/* Each message's name is the value of @label, unless that is NULL. Names have no sign that would need escaping. */
static void append(GString *text, const struct metric *metrics, const char *label, const void *array, gsize count)
{
	const ProtobufCMessage *const *messages = array;
	char number[G_ASCII_DTOSTR_BUF_SIZE];
	ProtobufCType type;

	for (const struct metric *metric = metrics; count && metric->field; metric++) {
		g_string_append_printf(text, "# HELP kstrobe_%s %s\n# TYPE kstrobe_%s %s\n", metric->name, metric->help,
				       metric->name, g_str_has_suffix(metric->name, "_total") ? "counter" : "gauge");
		for (gsize i = 0; i < count; i++) {
			g_string_append_printf(text, "kstrobe_%s", metric->name);
			if (label)
				g_string_append_printf(text, "{%s=\"%s\"}", label,
						       *(char *const *)field_of(messages[i], "name", &type));
			g_string_append_printf(
				text, " %s\n",
				g_ascii_formatd(number, sizeof(number), "%.15g", value_of(messages[i], metric->field)));
		}
	}
}

char *metrics_of_status(const Kstrobe__V1__Status *status)
{
	GString *text = g_string_new(NULL);

	append(text, of_daemon, NULL, &status, 1);
	append(text, of_profiles, "profile", status->profiles, status->n_profiles);
	append(text, of_triggers, "trigger", status->triggers, status->n_triggers);
	append(text, of_sinks, "sink", status->sinks, status->n_sinks);
	append(text, of_pushes, "sink", status->pushes, status->n_pushes);
	return g_string_free(text, FALSE);
}
