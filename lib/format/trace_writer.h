/* SPDX-License-Identifier: GPL-2.0 */
/* Writes events in the Trace Event format, which is JSON. It is ASCII, as all our JSON is. */
#pragma once

#include <jansson.h>

#include "lib/format/format.h"
#include "lib/timeline/chart.h"

typedef struct trace_writer {
	const Profile *profile;
	const struct view *view;
	FILE *out;
	const Chart *chart;
	guint64 events, last_id;
	GHashTable *locations; /* arrays of names, innermost first, by id */
	GStringChunk *names;
} TraceWriter;

/* The first writes the document's beginning, and the second the names of threads and processes, and its end. */
void trace_writer_begin(TraceWriter *writer, const struct report *report, const Chart *chart, FILE *out);
void trace_writer_end(TraceWriter *writer);

/* Sets @frames to a stack's names, outermost first. Equal names are equal pointers. */
void trace_writer_frames(TraceWriter *writer, guint32 stack, GPtrArray *frames);

/* An entry's weight and labels, but for those that its track shows. */
json_t *trace_writer_arguments(const TraceWriter *writer, const struct entry *entry);

/* Adds the phase, the thread and the time to @event, writes it, and releases it. */
void trace_writer_put(TraceWriter *writer, const char *phase, const struct timed_thread *thread, gint64 time_unix_ns,
		      json_t *event);
