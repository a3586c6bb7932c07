// SPDX-License-Identifier: GPL-2.0
/* One function between its callers and its callees, as a table or in JSON. */
#include "lib/error.h"
#include "lib/format/format.h"
#include "lib/format/json.h"
#include "lib/neighbours.h"
#include "lib/summary.h"
#include "lib/text.h"

static Neighbours *find(const struct report *report, GError **error)
{
	const struct series *series = report->series->pdata[0];
	g_autoptr(Neighbours) neighbours =
		neighbours_create(report->profile, series, &report->view, report->function, error);

	if (neighbours && !neighbours->total && neighbours->whole && !report->is_one_of_many) {
		error_usage(error, "no sample of %s has a function '%s'; --format top lists those there are",
			    series->event, report->function);
		return NULL;
	}
	return g_steal_pointer(&neighbours);
}

static void print_row(const struct report *report, const Neighbours *neighbours, guint64 value, const char *title,
		      FILE *out)
{
	g_autofree char *amount = view_describe(&report->view, report->series->pdata[0], value);

	fprintf(out, "%6.2f%% %6.2f%% %13s  %s\n", amount_percent(value, neighbours->whole),
		amount_percent(value, neighbours->total), amount, title);
}

static void print_list(const struct report *report, const Neighbours *neighbours, const char *heading,
		       const GArray *list, FILE *out)
{
	guint rows = report->max_rows ? MIN(report->max_rows, list->len) : list->len;

	fprintf(out, "\n%s:%s\n", heading, list->len ? "" : " none");
	for (guint i = 0; i < rows; i++) {
		const struct neighbour *neighbour = &g_array_index(list, struct neighbour, i);
		g_autofree char *title = frame_title(neighbour->frame, KERNEL_MARK_TEXT);

		print_row(report, neighbours, neighbour->total, title, out);
	}
	if (rows < list->len)
		fprintf(out, "(%u more; --rows 0 shows all)\n", list->len - rows);
}

gboolean format_callers(const struct report *report, FILE *out, GError **error)
{
	g_autoptr(Neighbours) neighbours = find(report, error);
	g_autofree char *name = text_for_terminal(report->function);

	if (!neighbours)
		return FALSE;

	summary_print(report->profile, report->series->pdata[0], out);
	fprintf(out, "%7s %7s %13s  %s\n", "of all", "of it",
		report->view.measure == MEASURE_SAMPLES ? "samples" : "weight", name);
	print_row(report, neighbours, neighbours->total, "total", out);
	print_row(report, neighbours, view_value(&report->view, neighbours->self), "self", out);
	print_list(report, neighbours, "Callers", neighbours->callers, out);
	print_list(report, neighbours, "Callees", neighbours->callees, out);
	if (report->is_one_of_many)
		fputc('\n', out);
	return TRUE;
}

static json_t *json_of_list(const GArray *list)
{
	json_t *array = json_array();

	for (guint i = 0; i < list->len; i++) {
		const struct neighbour *neighbour = &g_array_index(list, struct neighbour, i);

		json_array_append_new(array, json_pack("{ss ss sI}", KEY_FUNCTION, neighbour->frame->name, KEY_KIND,
						       frame_kind_name(neighbour->frame), "total",
						       (json_int_t)neighbour->total));
	}
	return array;
}

gboolean json_add_callers(json_t *object, const struct report *report, GError **error)
{
	g_autoptr(Neighbours) neighbours = find(report, error);
	g_autofree char *name = g_utf8_make_valid(report->function, -1);

	if (!neighbours)
		return FALSE;

	json_object_set_new(object, "rows",
			    json_pack("[{ss sI sI sI sI}]", KEY_FUNCTION, name, "self",
				      (json_int_t)view_value(&report->view, neighbours->self), "total",
				      (json_int_t)neighbours->total, "samples", (json_int_t)neighbours->self.samples,
				      "weight", (json_int_t)neighbours->self.weight));
	json_object_set_new(object, "callers", json_of_list(neighbours->callers));
	json_object_set_new(object, "callees", json_of_list(neighbours->callees));
	return TRUE;
}
