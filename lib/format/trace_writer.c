// SPDX-License-Identifier: GPL-2.0
#include "lib/format/trace_writer.h"

#include "lib/frame.h"

/* Times are microseconds with three decimals, which this many digits keep for eleven days. */
#define DIGITS 15
/* Viewers nest slices only a few hundred deep. Of a deeper stack, the inner frames are kept. */
#define MAX_DEPTH 250U

static int compare_threads(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	gint64 left = ((const struct trace_thread *)a)->tid, right = ((const struct trace_thread *)b)->tid;

	return (left > right) - (left < right);
}

void trace_writer_begin(TraceWriter *writer, const struct report *report, gint64 origin_unix_ns, FILE *out)
{
	*writer = (TraceWriter){
		.profile = report->profile,
		.view = &report->view,
		.out = out,
		.origin_unix_ns = origin_unix_ns,
		.threads = g_tree_new_full(compare_threads, NULL, g_free, NULL),
		.locations = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.names = g_string_chunk_new(4096),
	};
	fprintf(out,
		"{\"displayTimeUnit\":\"ns\",\"otherData\":{\"start_unix_ns\":\"%" G_GINT64_FORMAT
		"\"},\"traceEvents\":[",
		origin_unix_ns);
}

void trace_writer_put(TraceWriter *writer, const char *phase, const struct trace_thread *thread, gint64 time_unix_ns,
		      json_t *event)
{
	guint64 offset_ns = (guint64)MAX(time_unix_ns, writer->origin_unix_ns) - (guint64)writer->origin_unix_ns;

	json_object_update_new(event, json_pack("{ss sI sI sf}", "ph", phase, "pid", (json_int_t)thread->pid, "tid",
						(json_int_t)thread->tid, "ts", (double)offset_ns / 1e3));
	fputs(writer->events++ ? ",\n" : "\n", writer->out);
	json_dumpf(event, writer->out, JSON_ENSURE_ASCII | JSON_COMPACT | JSON_REAL_PRECISION(DIGITS));
	json_decref(event);
}

static void put_name(TraceWriter *writer, const struct trace_thread *thread, const char *kind, const char *name)
{
	trace_writer_put(writer, "M", thread, writer->origin_unix_ns,
			 json_pack("{ss s{ss}}", "name", kind, "args", "name", name));
}

void trace_writer_end(TraceWriter *writer)
{
	g_autoptr(GHashTable) named = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (GTreeNode *node = g_tree_node_first(writer->threads); node; node = g_tree_node_next(node)) {
		struct trace_thread *thread = g_tree_node_key(node);
		g_autofree char *program = *thread->executable == '/' ? g_path_get_basename(thread->executable) : NULL;

		if (*thread->name)
			put_name(writer, thread, "thread_name", thread->name);
		if ((program || *thread->name) && g_hash_table_add(named, &thread->pid))
			put_name(writer, thread, "process_name", program ?: thread->name);
	}
	fputs("\n]}\n", writer->out);

	g_tree_unref(writer->threads);
	g_hash_table_unref(writer->locations);
	g_string_chunk_free(writer->names);
}

/* Until more is known, a thread is a process of its own. */
static struct trace_thread *find_thread(TraceWriter *writer, gint64 tid)
{
	struct trace_thread wanted = { tid, tid, "", "" }, *thread = g_tree_lookup(writer->threads, &wanted);

	if (!thread) {
		thread = g_memdup2(&wanted, sizeof(wanted));
		g_tree_insert(writer->threads, thread, thread);
	}
	return thread;
}

struct trace_thread *trace_writer_thread(TraceWriter *writer, const struct entry *entry)
{
	gint64 pid = profile_label_number(writer->profile, entry->label_set, LABEL_PID);
	gint64 tid = profile_label_number(writer->profile, entry->label_set, LABEL_TID);
	const char *name = profile_label_text(writer->profile, entry->label_set, LABEL_THREAD);
	const char *executable = profile_label_text(writer->profile, entry->label_set, LABEL_EXECUTABLE);
	struct trace_thread *thread = find_thread(writer, tid ?: pid);

	*thread = (struct trace_thread){ pid, thread->tid, *name ? name : thread->name,
					 *executable ? executable : thread->executable };
	return thread;
}

struct trace_thread *trace_writer_waker(TraceWriter *writer, const struct entry *entry)
{
	gint64 pid = profile_label_number(writer->profile, entry->label_set, LABEL_WAKER_PID);
	gint64 tid = profile_label_number(writer->profile, entry->label_set, LABEL_WAKER_TID);
	struct trace_thread *thread = tid ? find_thread(writer, tid) : NULL;

	if (thread && pid) {
		thread->pid = pid;
		thread->name = profile_label_text(writer->profile, entry->label_set, LABEL_WAKER_THREAD);
	}
	return thread;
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
	static const char *const of_tracks[] = { LABEL_THREAD, LABEL_PID,   LABEL_TID,	LABEL_EXECUTABLE,
						 LABEL_CGROUP, LABEL_SLICE, LABEL_UNIT, LABEL_CONTAINER,
						 LABEL_POD,    NULL };
	json_t *arguments = json_pack("{sI}", "weight", (json_int_t)entry->weight);
	gsize count;
	const struct label *labels = profile_label_set(writer->profile, entry->label_set, &count);

	for (const struct label *label = labels; label < labels + count; label++) {
		const char *key = profile_string(writer->profile, label->key);

		if (g_strv_contains(of_tracks, key))
			continue;
		json_object_set_new(arguments, key,
				    label->text == LABEL_IS_NUMBER
					    ? json_integer(label->number)
					    : json_string(profile_string(writer->profile, label->text)));
	}
	return arguments;
}

gint64 trace_entry_end(const struct entry *entry)
{
	gint64 end;

	return __builtin_add_overflow(entry->time_unix_ns, entry->duration_ns, &end) ? G_MAXINT64 : end;
}
