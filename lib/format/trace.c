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

/* The series of time whose profiler comes first in @profilers, or NULL. */
static const struct series *choose(const GPtrArray *all, const char *const *profilers)
{
	for (; *profilers; profilers++) {
		for (guint i = 0; i < all->len; i++) {
			const struct series *series = all->pdata[i];

			if (is_of(series, *profilers) && g_str_equal(series->unit, UNIT_NANOSECONDS))
				return series;
		}
	}
	return NULL;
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
	const struct trace_thread *thread = trace_writer_thread(writer, entry);
	json_t *end = json_pack("{ss ss s{sI}}", "name", name, "cat", series->event, "id2", "local",
				(json_int_t)++writer->last_id);
	json_t *begin = json_copy(end);

	json_object_set_new(arguments, LABEL_TID, json_integer(thread->tid));
	json_object_set_new(begin, "args", arguments);
	trace_writer_put(writer, "b", thread, entry->time_unix_ns, begin);
	trace_writer_put(writer, "e", thread, trace_entry_end(entry), end);
}

/* A counter belongs to a process, so its name must tell the threads apart. */
static void put_run(TraceWriter *writer, const struct series *series, const struct entry *entry)
{
	const struct trace_thread *thread = trace_writer_thread(writer, entry);
	g_autofree char *name = g_strdup_printf("thread %" G_GINT64_FORMAT, thread->tid);

	trace_writer_put(writer, "C", thread, entry->time_unix_ns,
			 json_pack("{ss s{sI}}", "name", name, "args", series->event, (json_int_t)entry->weight));
	/* A moment early, so that it comes before the run that goes on from this one. */
	trace_writer_put(writer, "C", thread, trace_entry_end(entry) - (entry->duration_ns > 1),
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
		trace_writer_put(writer, "i", trace_writer_thread(writer, entry), entry->time_unix_ns,
				 json_pack("{ss ss ss so}", "name", series->event, "cat", series->profiler, "s", "t",
					   "args", arguments_with_stack(writer, entry)));
}

/* 0 if no entry has a time. */
static gint64 find_origin(const Profile *profile)
{
	gint64 origin = G_MAXINT64;

	for (guint i = 0; i < profile->series->len; i++) {
		const GArray *entries = ((const struct series *)profile->series->pdata[i])->entries;

		for (guint j = 0; j < entries->len; j++)
			if (g_array_index(entries, struct entry, j).time_unix_ns > 0)
				origin = MIN(origin, g_array_index(entries, struct entry, j).time_unix_ns);
	}
	if (origin == G_MAXINT64)
		return 0;
	return profile->start_unix_ns > 0 ? MIN(origin, profile->start_unix_ns) : origin;
}

/* So that a thread has its process from its first event on, be that only an arrow's tail. */
static void meet_threads(TraceWriter *writer, const struct series *series)
{
	for (guint i = 0; i < series->entries->len; i++) {
		trace_writer_waker(writer, &g_array_index(series->entries, struct entry, i));
		trace_writer_thread(writer, &g_array_index(series->entries, struct entry, i));
	}
}

gboolean format_trace(const struct report *report, FILE *out, GError **error)
{
	const struct series *running =
		choose(report->series, (const char *const[]){ PROFILER_WALL, PROFILER_CPU, NULL });
	const struct series *waiting =
		choose(report->series,
		       (const char *const[]){ PROFILER_WALL, PROFILER_OFFCPU, PROFILER_WAKEUP, PROFILER_LOCK, NULL });
	gint64 origin_unix_ns = find_origin(report->profile);
	TraceWriter writer;

	if (!origin_unix_ns)
		return error_failed(error, "no sample here has a time; `kstrobe record --timeline` keeps them");

	trace_writer_begin(&writer, report, origin_unix_ns, out);
	for (guint i = 0; i < report->series->len; i++)
		meet_threads(&writer, report->series->pdata[i]);
	trace_chart_write(&writer, running, waiting);

	for (guint i = 0; i < report->series->len; i++) {
		const struct series *series = report->series->pdata[i];

		for (guint j = 0; j < series->entries->len; j++) {
			const struct entry *entry = &g_array_index(series->entries, struct entry, j);

			if (entry->time_unix_ns > 0 && series != (entry->duration_ns ? waiting : running))
				put_entry(&writer, series, entry);
		}
	}
	trace_writer_end(&writer);
	return TRUE;
}
