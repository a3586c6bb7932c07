// SPDX-License-Identifier: GPL-2.0
#include "lib/format/trace_writer.h"

#include "lib/frame.h"

/* Times are microseconds with three decimals, which this many digits keep for eleven days. */
#define DIGITS 15
/* Viewers nest slices only a few hundred deep. Of a deeper stack, the inner frames are kept. */
#define MAX_DEPTH 250U

void trace_writer_begin(TraceWriter *writer, const struct report *report, const Chart *chart, FILE *out)
{
	*writer = (TraceWriter){
		.profile = report->profile,
		.view = &report->view,
		.out = out,
		.chart = chart,
		.locations = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.names = g_string_chunk_new(4096),
	};
	fprintf(out,
		"{\"displayTimeUnit\":\"ns\",\"otherData\":{\"start_unix_ns\":\"%" G_GINT64_FORMAT
		"\"},\"traceEvents\":[",
		chart->origin_unix_ns);
}

void trace_writer_put(TraceWriter *writer, const char *phase, const struct timed_thread *thread, gint64 time_unix_ns,
		      json_t *event)
{
	gint64 offset_ns = MAX(time_unix_ns, writer->chart->origin_unix_ns) - writer->chart->origin_unix_ns;

	json_object_update_new(event, json_pack("{ss sI sI sf}", "ph", phase, "pid", (json_int_t)thread->pid, "tid",
						(json_int_t)thread->tid, "ts", (double)offset_ns / 1e3));
	fputs(writer->events++ ? ",\n" : "\n", writer->out);
	json_dumpf(event, writer->out, JSON_ENSURE_ASCII | JSON_COMPACT | JSON_REAL_PRECISION(DIGITS));
	json_decref(event);
}

static void put_name(TraceWriter *writer, const struct timed_thread *thread, const char *kind, const char *name)
{
	trace_writer_put(writer, "M", thread, writer->chart->origin_unix_ns,
			 json_pack("{ss s{ss}}", "name", kind, "args", "name", name));
}

void trace_writer_end(TraceWriter *writer)
{
	g_autoptr(GHashTable) named = g_hash_table_new(g_int64_hash, g_int64_equal);
	const GPtrArray *threads = writer->chart->threads->all;

	for (guint i = 0; i < threads->len; i++) {
		struct timed_thread *thread = threads->pdata[i];
		g_autofree char *program = timed_thread_program(thread);

		if (*thread->name)
			put_name(writer, thread, "thread_name", thread->name);
		if ((program || *thread->name) && g_hash_table_add(named, &thread->pid))
			put_name(writer, thread, "process_name", program ?: thread->name);
	}
	fputs("\n]}\n", writer->out);

	g_hash_table_unref(writer->locations);
	g_string_chunk_free(writer->names);
}

static const GPtrArray *names_at(TraceWriter *writer, guint32 id)
{
	const struct location *location = profile_location(writer->profile, id);
	GPtrArray *names = g_hash_table_lookup(writer->locations, GUINT_TO_POINTER(id));
	guint32 line = location->line;

	if (names)
		return names;

	names = g_ptr_array_new();
	do {
		g_autofree char *name = frame_name(writer->profile, location, line, writer->view);
		g_autofree char *title =
			g_strconcat(name, location->kind == FRAME_KERNEL ? KERNEL_MARK_TEXT : "", NULL);

		g_ptr_array_add(names, g_string_chunk_insert_const(writer->names, title));
		line = profile_line(writer->profile, line)->caller;
	} while (line);
	g_hash_table_insert(writer->locations, GUINT_TO_POINTER(id), names);
	return names;
}

void trace_writer_frames(TraceWriter *writer, guint32 stack, GPtrArray *frames)
{
	g_ptr_array_set_size(frames, 0);
	for (; stack && frames->len < MAX_DEPTH; stack = profile_stack(writer->profile, stack)->caller)
		g_ptr_array_extend(frames,
				   (GPtrArray *)names_at(writer, profile_stack(writer->profile, stack)->location), NULL,
				   NULL);
	if (stack || frames->len > MAX_DEPTH) {
		g_ptr_array_set_size(frames, MAX_DEPTH);
		g_ptr_array_add(frames, g_string_chunk_insert_const(writer->names, FRAME_TRUNCATED));
	}

	for (guint i = 0; i < frames->len / 2; i++) {
		void *inner = frames->pdata[i];

		frames->pdata[i] = frames->pdata[frames->len - 1 - i];
		frames->pdata[frames->len - 1 - i] = inner;
	}
}

json_t *trace_writer_arguments(const TraceWriter *writer, const struct entry *entry)
{
	json_t *arguments = json_pack("{sI}", "weight", (json_int_t)entry->weight);
	gsize count;
	const struct label *labels = profile_label_set(writer->profile, entry->label_set, &count);

	for (const struct label *label = labels; label < labels + count; label++) {
		const char *key = profile_string(writer->profile, label->key);

		if (timed_thread_has_key(key))
			continue;
		json_object_set_new(arguments, key,
				    label->text == LABEL_IS_NUMBER
					    ? json_integer(label->number)
					    : json_string(profile_string(writer->profile, label->text)));
	}
	return arguments;
}
