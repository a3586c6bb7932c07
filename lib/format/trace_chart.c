// SPDX-License-Identifier: GPL-2.0
/* The callers that two neighbours share stay open between them, unless they are far apart. */
#include "lib/format/trace_chart.h"

#define NEAR_NS 10000000

struct drawing {
	TraceWriter *writer;
	GPtrArray *open, *next; /* frames */
};

static void close_down_to(const struct drawing *drawing, guint depth, const struct piece *last)
{
	for (guint i = drawing->open->len; i > depth; i--)
		trace_writer_put(drawing->writer, "E", last->thread, last->end, json_object());
	g_ptr_array_set_size(drawing->open, (gint)depth);
}

static void draw(const struct drawing *drawing, const struct piece *piece, const struct piece *before)
{
	g_autofree char *leaf = g_strdup_printf("[%s]", piece->state);
	GPtrArray *open = drawing->open, *next = drawing->next;
	guint shared = 0;

	trace_writer_frames(drawing->writer, piece->entry->stack, next);
	if (before && piece->begin - before->end <= NEAR_NS)
		while (shared < MIN(open->len, next->len) && open->pdata[shared] == next->pdata[shared])
			shared++;
	if (before)
		close_down_to(drawing, shared, before);

	for (guint i = shared; i < next->len; i++) {
		trace_writer_put(drawing->writer, "B", piece->thread, piece->begin,
				 json_pack("{ss ss}", "name", next->pdata[i], "cat", "frame"));
		g_ptr_array_add(open, next->pdata[i]);
	}
	trace_writer_put(drawing->writer, "B", piece->thread, piece->begin,
			 json_pack("{ss ss so}", "name", leaf, "cat", piece->state, "args",
				   trace_writer_arguments(drawing->writer, piece->entry)));
	trace_writer_put(drawing->writer, "E", piece->thread, piece->end, json_object());
}

/* An arrow needs a slice at each end. */
static void draw_arrow_end(TraceWriter *writer, const struct timed_thread *thread, gint64 time_unix_ns,
			   gboolean is_head)
{
	json_t *flow = json_pack("{ss ss sI}", "name", "wakeup", "cat", "wakeup", "id", (json_int_t)writer->last_id);

	trace_writer_put(writer, "X", thread, time_unix_ns,
			 json_pack("{ss ss si}", "name", is_head ? "[woken]" : "[wakes]", "cat", "wakeup", "dur", 0));
	if (is_head)
		json_object_set_new(flow, "bp", json_string("e"));
	trace_writer_put(writer, is_head ? "f" : "s", thread, time_unix_ns, flow);
}

static void draw_arrow(TraceWriter *writer, guint index)
{
	const struct piece *wait = &g_array_index(writer->chart->pieces, struct piece, index);
	const struct timed_thread *waker = writer->chart->threads->wakers[wait->entry->label_set];

	if (!waker)
		return;
	writer->last_id++;
	draw_arrow_end(writer, waker, wait->end, FALSE);
	draw_arrow_end(writer, wait->thread, chart_resumed_unix_ns(writer->chart, index), TRUE);
}

void trace_chart_write(TraceWriter *writer)
{
	g_autoptr(GPtrArray) open = g_ptr_array_new(), next = g_ptr_array_new();
	const struct drawing drawing = { writer, open, next };
	const Chart *chart = writer->chart;

	for (guint i = 0; i < chart->pieces->len && !ferror(writer->out); i++) {
		const struct piece *piece = &g_array_index(chart->pieces, struct piece, i);

		draw(&drawing, piece, chart_neighbour(chart, i, -1));
		if (!chart_neighbour(chart, i, 1))
			close_down_to(&drawing, 0, piece);
	}
	for (guint i = 0; i < chart->pieces->len && !ferror(writer->out); i++)
		draw_arrow(writer, i);
}
