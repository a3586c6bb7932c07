// SPDX-License-Identifier: GPL-2.0
/*
 * A wait is drawn as long as it was. A CPU sample is drawn around its moment, as long as its weight where there is
 * room. The callers that two neighbours share stay open between them, unless they are far apart.
 */
#include "lib/format/trace_chart.h"

#include "lib/sum.h"

#define NEAR_NS 10000000

struct piece {
	const struct trace_thread *thread;
	const struct entry *entry;
	const char *state;
	gint64 begin, end;
};

struct chart {
	TraceWriter *writer;
	GPtrArray *open, *next; /* frames */
};

static void add_pieces(TraceWriter *writer, GArray *pieces, const struct series *series, gboolean wants_waits)
{
	for (guint i = 0; series && i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);
		const char *state = profile_label_text(writer->profile, entry->label_set, LABEL_STATE);
		struct piece piece = { NULL, entry,
				       *state	     ? state
				       : wants_waits ? STATE_BLOCKED
						     : STATE_RUNNING,
				       entry->time_unix_ns, trace_entry_end(entry) };

		if (entry->time_unix_ns <= 0 || (entry->duration_ns > 0) != wants_waits)
			continue;
		piece.thread = trace_writer_thread(writer, entry);
		g_array_append_val(pieces, piece);
	}
}

static int compare_pieces(const void *a, const void *b)
{
	const struct piece *left = a, *right = b;

	if (left->thread != right->thread)
		return left->thread->tid < right->thread->tid ? -1 : 1;
	return (left->begin > right->begin) - (left->begin < right->begin);
}

/* How far a sample reaches towards a neighbour that is @room away, or that is no nearer than that if it is NULL. */
static gint64 reach(const struct piece *sample, const struct piece *neighbour, gint64 room)
{
	gint64 half = (gint64)(MIN(sample->entry->weight, SUM_MAX) / 2);

	if (!neighbour)
		return MIN(half, room);
	/* The moments lie at random in their periods, so two in a row may be up to two periods apart. */
	if (!neighbour->entry->duration_ns && room / 4 <= half)
		return room - room / 2;
	return MIN(half, room);
}

/* Pieces of one thread must not overlap, though clocks that were stepped between batches can make them. */
static void place(struct piece *piece, const struct piece *before, const struct piece *after, gint64 origin)
{
	gint64 moment = piece->begin;

	if (!piece->entry->duration_ns) {
		piece->begin -= reach(piece, before, before ? MAX(moment - trace_entry_end(before->entry), 0) : moment);
		piece->end += reach(piece, after, (after ? after->begin : G_MAXINT64) - moment);
	}
	piece->begin = MAX(piece->begin, before ? before->end : origin);
	/* Of events with one time, Perfetto takes the ends first. */
	piece->end = MAX(piece->end, piece->begin + (piece->begin < G_MAXINT64));
}

static void close_down_to(const struct chart *chart, guint depth, const struct piece *last)
{
	for (guint i = chart->open->len; i > depth; i--)
		trace_writer_put(chart->writer, "E", last->thread, last->end, json_object());
	g_ptr_array_set_size(chart->open, (gint)depth);
}

static void draw(const struct chart *chart, const struct piece *piece, const struct piece *before)
{
	g_autofree char *leaf = g_strdup_printf("[%s]", piece->state);
	GPtrArray *open = chart->open, *next = chart->next;
	guint shared = 0;

	trace_writer_frames(chart->writer, piece->entry->stack, next);
	if (before && piece->begin - before->end <= NEAR_NS)
		while (shared < MIN(open->len, next->len) && open->pdata[shared] == next->pdata[shared])
			shared++;
	if (before)
		close_down_to(chart, shared, before);

	for (guint i = shared; i < next->len; i++) {
		trace_writer_put(chart->writer, "B", piece->thread, piece->begin,
				 json_pack("{ss ss}", "name", next->pdata[i], "cat", "frame"));
		g_ptr_array_add(open, next->pdata[i]);
	}
	trace_writer_put(chart->writer, "B", piece->thread, piece->begin,
			 json_pack("{ss ss so}", "name", leaf, "cat", piece->state, "args",
				   trace_writer_arguments(chart->writer, piece->entry)));
	trace_writer_put(chart->writer, "E", piece->thread, piece->end, json_object());
}

/* An arrow needs a slice at each end. */
static void draw_arrow_end(TraceWriter *writer, const struct trace_thread *thread, gint64 time_unix_ns,
			   gboolean is_head)
{
	json_t *flow = json_pack("{ss ss sI}", "name", "wakeup", "cat", "wakeup", "id", (json_int_t)writer->last_id);

	trace_writer_put(writer, "X", thread, time_unix_ns,
			 json_pack("{ss ss si}", "name", is_head ? "[woken]" : "[wakes]", "cat", "wakeup", "dur", 0));
	if (is_head)
		json_object_set_new(flow, "bp", json_string("e"));
	trace_writer_put(writer, is_head ? "f" : "s", thread, time_unix_ns, flow);
}

static void draw_arrow(TraceWriter *writer, const struct piece *wait, const struct piece *after)
{
	const struct trace_thread *waker = trace_writer_waker(writer, wait->entry);
	gboolean queues = after && after->begin == wait->end && g_str_equal(after->state, STATE_RUNNABLE);

	if (!waker)
		return;
	writer->last_id++;
	draw_arrow_end(writer, waker, wait->end, FALSE);
	draw_arrow_end(writer, wait->thread, queues ? after->end : wait->end, TRUE);
}

/* The piece next to the one at @index, if it is of the same thread. */
static const struct piece *neighbour(const GArray *pieces, guint index, int step)
{
	const struct piece *piece = &g_array_index(pieces, struct piece, index);

	return index + step < pieces->len && piece[step].thread == piece->thread ? piece + step : NULL;
}

void trace_chart_write(TraceWriter *writer, const struct series *running, const struct series *waiting)
{
	g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
	g_autoptr(GPtrArray) open = g_ptr_array_new(), next = g_ptr_array_new();
	const struct chart chart = { writer, open, next };

	add_pieces(writer, pieces, running, FALSE);
	add_pieces(writer, pieces, waiting, TRUE);
	g_array_sort(pieces, compare_pieces);

	for (guint i = 0; i < pieces->len; i++) {
		struct piece *piece = &g_array_index(pieces, struct piece, i);

		place(piece, neighbour(pieces, i, -1), neighbour(pieces, i, 1), writer->origin_unix_ns);
		draw(&chart, piece, neighbour(pieces, i, -1));
		if (!neighbour(pieces, i, 1))
			close_down_to(&chart, 0, piece);
	}
	for (guint i = 0; i < pieces->len; i++)
		draw_arrow(writer, &g_array_index(pieces, struct piece, i), neighbour(pieces, i, 1));
}
