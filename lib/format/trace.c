// SPDX-License-Identifier: GPL-2.0
/*
 * A timeline, for Perfetto. One series of CPU time and one of waits make each thread's flame chart. Spans and all other
 * waits are slices on tracks of their process, other samples are instants, and counts are counters.
 */
#include "lib/error.h"
#include "lib/format/trace_chart.h"

static gboolean is_of(const struct series *series, const char *profiler)
{
	return g_str_equal(series->profiler, profiler);
}

static const struct timed_thread *thread_of(const TraceWriter *writer, const struct entry *entry)
{
	return writer->chart->threads->owners[entry->label_set];
}

static json_t *arguments_with_stack(TraceWriter *writer, const struct entry *entry)
{
	json_t *arguments = trace_writer_arguments(writer, entry);
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	g_autofree char *stack = NULL;

	trace_writer_frames(writer, entry->stack, frames);
	g_ptr_array_add(frames, NULL);
	stack = g_strjoinv("\n", (char **)frames->pdata);
	json_object_set_new(arguments, "stack", json_string(stack));
	return arguments;
}

/* Slices with one name share a track, and may overlap on it. */
static void put_slice(TraceWriter *writer, const struct series *series, const struct entry *entry, const char *name,
		      json_t *arguments)
{
	const struct timed_thread *thread = thread_of(writer, entry);
	json_t *end = json_pack("{ss ss s{sI}}", "name", name, "cat", series->event, "id2", "local",
				(json_int_t)++writer->last_id);
	json_t *begin = json_copy(end);

	json_object_set_new(arguments, LABEL_TID, json_integer(thread->tid));
	json_object_set_new(begin, "args", arguments);
	trace_writer_put(writer, "b", thread, entry->time_unix_ns, begin);
	trace_writer_put(writer, "e", thread, entry_end_unix_ns(entry), end);
}

/* A counter belongs to a process, so its name must tell the threads apart. */
static void put_run(TraceWriter *writer, const struct series *series, const struct entry *entry)
{
	const struct timed_thread *thread = thread_of(writer, entry);
	g_autofree char *name = g_strdup_printf("thread %" G_GINT64_FORMAT, thread->tid);

	trace_writer_put(writer, "C", thread, entry->time_unix_ns,
			 json_pack("{ss s{sI}}", "name", name, "args", series->event, (json_int_t)entry->weight));
	/* A moment early, so that it comes before the run that goes on from this one. */
	trace_writer_put(writer, "C", thread, entry_end_unix_ns(entry) - (entry->duration_ns > 1),
			 json_pack("{ss s{si}}", "name", name, "args", series->event, 0));
}

static void put_entry(TraceWriter *writer, const struct series *series, const struct entry *entry)
{
	const char *name_key = g_str_equal(series->event, EVENT_SPANS) ? LABEL_SPAN : LABEL_ENDPOINT;

	if (is_of(series, PROFILER_COUNT))
		put_run(writer, series, entry);
	else if (is_of(series, PROFILER_REQUESTS))
		put_slice(writer, series, entry, profile_label_text(writer->profile, entry->label_set, name_key),
			  trace_writer_arguments(writer, entry));
	else if (entry->duration_ns)
		put_slice(writer, series, entry, series->event, arguments_with_stack(writer, entry));
	else
		trace_writer_put(writer, "i", thread_of(writer, entry), entry->time_unix_ns,
				 json_pack("{ss ss ss so}", "name", series->event, "cat", series->profiler, "s", "t",
					   "args", arguments_with_stack(writer, entry)));
}

gboolean format_trace(const struct report *report, FILE *out, GError **error)
{
	g_autoptr(Chart) chart = chart_create(report->profile, report->series, FALSE);
	TraceWriter writer;

	if (!chart->origin_unix_ns)
		return error_failed(error, "no sample here has a time; `kstrobe record --timeline` keeps them");

	trace_writer_begin(&writer, report, chart, out);
	trace_chart_write(&writer);

	for (guint i = 0; i < report->series->len; i++) {
		const struct series *series = report->series->pdata[i];

		for (guint j = 0; j < series->entries->len && !ferror(out); j++) {
			const struct entry *entry = &g_array_index(series->entries, struct entry, j);

			if (chart_leaves_out(chart, series, entry))
				put_entry(&writer, series, entry);
		}
	}
	trace_writer_end(&writer);
	return TRUE;
}
