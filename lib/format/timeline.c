// SPDX-License-Identifier: GPL-2.0
/*
 * Each sample that has a time, as an event in columns, for the viewer. Their stacks are calls in one tree, so that the
 * flame graph of any events is that tree with other weights. docs/api.md has the columns.
 */
#include <string.h>

#include "lib/error.h"
#include "lib/format/format.h"
#include "lib/format/graph.h"
#include "lib/format/json.h"
#include "lib/format/timeline_labels.h"
#include "lib/timeline/chart.h"

#define MAX_EVENTS 2000000
#define MAX_CALLS  2000000

#define EVENT_COLUMNS 8

/* Those up to KIND_WAIT have stacks. */
enum kind {
	KIND_RUNNING,
	KIND_RUNNABLE,
	KIND_BLOCKED,
	KIND_INSTANT,
	KIND_WAIT, /* of a series that the chart does not use */
	KIND_REQUEST,
	KIND_SPAN,
	KIND_COUNT,
};

struct event {
	const struct entry *entry;
	gint64 begin, end;
	gint64 moment; /* of a piece that waits, when its thread ran again; else the entry's time */
	guint8 series, kind;
};

G_STATIC_ASSERT(PROFILE_MAX_SERIES <= G_MAXUINT8 + 1);

static gsize count_events(const struct series *series)
{
	gsize count = 0;

	for (guint i = 0; i < series->entries->len; i++)
		count += g_array_index(series->entries, struct entry, i).time_unix_ns > 0;
	return count;
}

static gboolean has_stacks(const struct series *series)
{
	return !g_str_equal(series->profiler, PROFILER_COUNT) && !g_str_equal(series->profiler, PROFILER_REQUESTS);
}

static enum kind kind_of(const struct series *series, const struct entry *entry)
{
	if (has_stacks(series))
		return entry->duration_ns ? KIND_WAIT : KIND_INSTANT;
	if (g_str_equal(series->profiler, PROFILER_COUNT))
		return KIND_COUNT;
	return g_str_equal(series->event, EVENT_SPANS) ? KIND_SPAN : KIND_REQUEST;
}

static void add_pieces(GArray *events, const Chart *chart, GPtrArray *series)
{
	guint running = 0, waiting = 0;

	g_ptr_array_find(series, chart->running, &running);
	g_ptr_array_find(series, chart->waiting, &waiting);
	for (guint i = 0; i < chart->pieces->len; i++) {
		const struct piece *piece = &g_array_index(chart->pieces, struct piece, i);
		struct event event = { piece->entry, piece->begin, piece->end, piece->entry->time_unix_ns,
				       running,	     KIND_RUNNING };

		if (piece->entry->duration_ns) {
			event.moment = chart_resumed_unix_ns(chart, i);
			event.series = waiting;
			event.kind = g_str_equal(piece->state, STATE_RUNNABLE) ? KIND_RUNNABLE : KIND_BLOCKED;
		}
		g_array_append_val(events, event);
	}
}

/* Of two that begin together, the one that holds the other comes first. */
static int compare_events(const void *a, const void *b)
{
	const struct event *left = a, *right = b;

	if (left->begin != right->begin)
		return left->begin < right->begin ? -1 : 1;
	return (left->end < right->end) - (left->end > right->end) ?: left->kind - right->kind;
}

static GArray *list_events(const Chart *chart, GPtrArray *all)
{
	GArray *events = g_array_new(FALSE, FALSE, sizeof(struct event));

	add_pieces(events, chart, all);
	for (guint i = 0; i < all->len; i++) {
		const struct series *series = all->pdata[i];

		for (guint j = 0; j < series->entries->len; j++) {
			const struct entry *entry = &g_array_index(series->entries, struct entry, j);

			if (chart_leaves_out(chart, series, entry))
				g_array_append_vals(events,
						    &(struct event){ entry, entry->time_unix_ns,
								     entry_end_unix_ns(entry), entry->time_unix_ns, i,
								     kind_of(series, entry) },
						    1);
		}
	}
	g_array_sort(events, compare_events);
	return events;
}

/* Its entries are the profile's stacks, so entry_calls goes by stack. Each event weighs 1. */
static Graph *graph_of_events(const struct report *report, const GArray *events, GError **error)
{
	g_autoptr(GArray) stacks = g_array_new(FALSE, TRUE, sizeof(struct entry));
	const struct view view = { .lines = report->view.lines, .short_names = report->view.short_names };
	g_autoptr(Graph) graph = NULL;

	g_array_set_size(stacks, intern_count(report->profile->stacks) + 1);
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = &g_array_index(events, struct event, i);
		struct entry *sum = &g_array_index(stacks, struct entry, event->entry->stack);

		sum->stack = event->entry->stack;
		sum->weight += event->kind <= KIND_WAIT;
	}

	graph = graph_create(report->profile, &(struct series){ .entries = stacks }, &view, G_MAXSIZE, error);
	if (!graph || graph->count <= MAX_CALLS)
		return g_steal_pointer(&graph);
	error_failed(error,
		     "the stacks of this timeline have %zu calls, and the limit is %d; ask for less time, or "
		     "filter it",
		     graph->count, MAX_CALLS);
	return NULL;
}

static json_t *describe(const struct report *report, const Chart *chart, const GPtrArray *all)
{
	g_autofree char *origin = g_strdup_printf("%" G_GINT64_FORMAT, chart->origin_unix_ns);
	json_t *series_list = json_array(), *threads = json_array();

	for (guint i = 0; i < all->len; i++) {
		const struct series *series = all->pdata[i];
		gboolean is_counted = has_stacks(series) && report->view.measure == MEASURE_SAMPLES;

		json_array_append_new(series_list, json_pack("{so so so}", "profiler", json_of_name(series->profiler),
							     "event", json_of_name(series->event), "unit",
							     json_of_name(is_counted ? UNIT_COUNT : series->unit)));
	}
	for (guint i = 0; i < chart->threads->all->len; i++) {
		const struct timed_thread *thread = chart->threads->all->pdata[i];
		g_autofree char *program = timed_thread_program(thread);

		json_array_append_new(threads,
				      json_pack("{so sI sI so so}", "host", json_of_name(thread->host), "pid",
						(json_int_t)thread->pid, "tid", (json_int_t)thread->tid, "name",
						json_of_name(thread->name), "program", json_of_name(program ?: "")));
	}
	return json_pack("{ss so so}", "origin_unix_ns", origin, "series", series_list, "threads", threads);
}

static void write_events(const struct report *report, const Chart *chart, const GArray *events, const Graph *graph,
			 json_t *head, FILE *out)
{
	g_autoptr(TimelineLabels) labels = timeline_labels_create(report->profile, chart->threads);
	gsize count = events->len;
	g_autofree double *begin = g_new(double, count), *end = g_new(double, count);
	g_autofree double *moment = g_new(double, count), *weight = g_new(double, count);
	g_autofree guint32 *call = g_new(guint32, count), *set = g_new(guint32, count);
	g_autofree guint8 *series = g_new(guint8, count), *kind = g_new(guint8, count);
	struct column columns[EVENT_COLUMNS + TIMELINE_LABEL_COLUMNS + GRAPH_COLUMNS] = {
		{ "begin", COLUMN_F64, begin, count },	 { "end", COLUMN_F64, end, count },
		{ "moment", COLUMN_F64, moment, count }, { "weight", COLUMN_F64, weight, count },
		{ "call", COLUMN_U32, call, count },	 { "set", COLUMN_U32, set, count },
		{ "series", COLUMN_U8, series, count },	 { "kind", COLUMN_U8, kind, count },
	};

	for (gsize i = 0; i < count; i++) {
		const struct event *event = &g_array_index(events, struct event, i);
		struct amount amount = { event->entry->weight, event->entry->samples };

		begin[i] = (double)(event->begin - chart->origin_unix_ns);
		end[i] = (double)(event->end - chart->origin_unix_ns);
		moment[i] = (double)(event->moment - chart->origin_unix_ns);
		weight[i] = (double)(event->kind <= KIND_WAIT ? view_value(&report->view, amount) : amount.weight);
		call[i] = event->kind <= KIND_WAIT ? graph->entry_calls[event->entry->stack] : 0;
		set[i] = timeline_labels_add(labels, event->entry->label_set);
		series[i] = event->series;
		kind[i] = event->kind;
	}

	timeline_labels_list(labels, head, columns + EVENT_COLUMNS);
	memcpy(columns + EVENT_COLUMNS + TIMELINE_LABEL_COLUMNS, graph->columns, sizeof(graph->columns));
	json_object_set(head, "frames", graph->frames);
	columns_write(head, columns, G_N_ELEMENTS(columns), out);
}

gboolean format_timeline(const struct report *report, FILE *out, GError **error)
{
	g_autoptr(GPtrArray) timed = g_ptr_array_new();
	g_autoptr(Chart) chart = NULL;
	g_autoptr(GArray) events = NULL;
	g_autoptr(Graph) graph = NULL;
	json_auto_t *head = NULL;
	gsize count = 0;

	for (guint i = 0; i < report->series->len; i++) {
		gsize own = count_events(report->series->pdata[i]);

		if (own)
			g_ptr_array_add(timed, report->series->pdata[i]);
		count += own;
	}
	if (count > MAX_EVENTS)
		return error_failed(error,
				    "this timeline has %zu events, and the limit is %d; ask for less time, or "
				    "filter it",
				    count, MAX_EVENTS);

	chart = chart_create(report->profile, timed, TRUE);
	events = list_events(chart, timed);
	graph = graph_of_events(report, events, error);
	if (!graph)
		return FALSE;
	head = describe(report, chart, timed);
	write_events(report, chart, events, graph, head, out);
	return TRUE;
}
