/* SPDX-License-Identifier: GPL-2.0 */
/* Writes events in the Trace Event format, which is JSON. It is ASCII, as all our JSON is. */
#pragma once

#include <jansson.h>

#include "lib/format/format.h"

struct trace_thread {
	gint64 pid, tid;
	const char *name, *executable; /* either may be empty */
};

typedef struct trace_writer {
	const Profile *profile;
	const struct view *view;
	FILE *out;
	gint64 origin_unix_ns; /* no event is earlier */
	guint64 events, last_id;
	GTree *threads;	       /* by tid */
	GHashTable *locations; /* arrays of names, innermost first, by id */
	GStringChunk *names;
} TraceWriter;

/* The first writes the document's beginning, and the second the names of threads and processes, and its end. */
void trace_writer_begin(TraceWriter *writer, const struct report *report, gint64 origin_unix_ns, FILE *out);
void trace_writer_end(TraceWriter *writer);

/* The thread that an entry is of, or that has woken it. It lasts as long as the writer. */
struct trace_thread *trace_writer_thread(TraceWriter *writer, const struct entry *entry);
struct trace_thread *trace_writer_waker(TraceWriter *writer, const struct entry *entry);

/* Sets @frames to a stack's names, outermost first. Equal names are equal pointers. */
void trace_writer_frames(TraceWriter *writer, guint32 stack, GPtrArray *frames);

/* An entry's weight and labels, but for those that its track shows. */
json_t *trace_writer_arguments(const TraceWriter *writer, const struct entry *entry);

/* Adds the phase, the thread and the time to @event, writes it, and releases it. */
void trace_writer_put(TraceWriter *writer, const char *phase, const struct trace_thread *thread, gint64 time_unix_ns,
		      json_t *event);

/* Never before its beginning, and never past the end of time. */
gint64 trace_entry_end(const struct entry *entry);
