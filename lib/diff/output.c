// SPDX-License-Identifier: GPL-2.0
#include "lib/diff/output.h"

#include <math.h>

#include "lib/format/json.h"
#include "lib/summary.h"
#include "lib/text.h"

/* A ratio from this up is written as a multiple, and one past the second as unbounded. */
#define LARGE_RATIO 10
#define HUGE_RATIO  1e6

/* A longer cell pushes the rest of its own line to the right. */
#define MAX_COLUMN_WIDTH 48

#define NUMBER_COLUMNS (4 * DIFF_PARTS)

static double per_second(const Diff *diff, guint64 value, enum diff_side side)
{
	return (double)value * 1e9 / (double)diff->inputs[side].profile->duration_ns;
}

static char *describe_ratio(double ratio)
{
	if (ratio >= HUGE_RATIO)
		return g_strdup("any");
	if (ratio >= LARGE_RATIO)
		return g_strdup_printf("x%.0f", ratio);
	return g_strdup_printf("%+.1f%%", fabs(ratio - 1) < 0.0005 ? 0 : 100 * (ratio - 1));
}

static char *describe_change(const struct diff_change *change)
{
	if (!change->value[DIFF_BEFORE])
		return g_strdup(change->value[DIFF_AFTER] ? "new" : "-");
	return change->value[DIFF_AFTER] ? describe_ratio(change->interval.ratio) : g_strdup("gone");
}

static char *describe_interval(const struct interval *interval)
{
	g_autofree char *low = describe_ratio(interval->low), *high = describe_ratio(interval->high);

	if (interval->low <= 0 && isinf(interval->high))
		return g_strdup("-");
	return g_strdup_printf("%s to %s", low, high);
}

static char *describe_value(const Diff *diff, guint64 value, enum diff_side side)
{
	const FunctionTable *table = diff->tables[side];
	g_autofree char *amount = NULL;

	if (diff->options.scale == DIFF_SCALE_SHARE)
		return g_strdup_printf("%.2f%%", amount_percent(value, table->total));
	if (diff->options.scale == DIFF_SCALE_SUM)
		return view_describe(&table->view, table->series, value);
	if (table->view.measure == MEASURE_SAMPLES || !g_str_equal(table->series->unit, UNIT_NANOSECONDS))
		return g_strdup_printf("%.4g/s", per_second(diff, value, side));

	amount = amount_describe((guint64)MIN(per_second(diff, value, side), 0x1p63), UNIT_NANOSECONDS);
	return g_strconcat(amount, "/s", NULL);
}

static void print_side(const Diff *diff, enum diff_side side, FILE *out)
{
	g_auto(GStrv) lines = summary_lines(diff->inputs[side].profile, diff->inputs[side].series);

	fprintf(out, "%s\n", side == DIFF_BEFORE ? "Before" : "After");
	for (char **line = lines; *line; line++)
		fprintf(out, "  %s\n", *line);
}

static void print_heading(const Diff *diff, FILE *out)
{
	g_autofree char *change = describe_change(&diff->whole), *interval = describe_interval(&diff->whole.interval);

	print_side(diff, DIFF_BEFORE, out);
	print_side(diff, DIFF_AFTER, out);

	if (diff->options.scale != DIFF_SCALE_SHARE)
		fprintf(out, "\nChanges are of %ss; the whole: %s%s%s%s\n", diff_scale_names[diff->options.scale],
			change, diff->has_counts ? " (" : "", diff->has_counts ? interval : "",
			diff->has_counts ? ")" : "");
	else if (diff->moved)
		fprintf(out, "\nChanges are against the rows that kept their proportions, which %u did not\n",
			diff->moved);
	else
		fputs("\nChanges are of shares of the whole\n", out);

	if (diff->has_counts)
		fprintf(out, "Intervals hold together with %g%% confidence; * is beyond sampling error%s\n",
			100 * diff->options.confidence, diff->options.threshold > 0 ? ", ! crosses the threshold" : "");
	fputc('\n', out);
}

static void add_number_cells(const Diff *diff, const struct diff_change *change, GPtrArray *cells)
{
	g_autofree char *text = describe_change(change);
	const char *mark = change->is_significant ? "*" : " ";

	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		g_ptr_array_add(cells, describe_value(diff, change->value[side], side));
	g_ptr_array_add(cells, g_strconcat(text, change->crosses ? "!" : mark, NULL));
	g_ptr_array_add(cells, describe_interval(&change->interval));
}

/* For no row, the headings. */
static void add_cells(const Diff *diff, const struct diff_row *row, GPtrArray *cells)
{
	const FunctionTable *table = row ? row->table : diff->tables[DIFF_BEFORE];

	for (enum diff_part part = 0; part < DIFF_PARTS; part++) {
		const char *const headings[] = { diff_part_names[part], "after", "change ", "interval" };

		for (gsize i = 0; !row && i < G_N_ELEMENTS(headings); i++)
			g_ptr_array_add(cells, g_strdup(headings[i]));
		if (row)
			add_number_cells(diff, &row->parts[part], cells);
	}
	for (guint column = 0; view_keys(&table->view)[column]; column++)
		g_ptr_array_add(cells, function_table_cell_text(table, row ? row->source : NULL, column));
}

static void print_cells(const GPtrArray *cells, guint columns, FILE *out)
{
	g_autofree gsize *widths = g_new0(gsize, columns);

	for (guint i = 0; i < cells->len; i++)
		widths[i % columns] = CLAMP(text_width(cells->pdata[i]), widths[i % columns], MAX_COLUMN_WIDTH);

	for (guint i = 0; i < cells->len; i++) {
		const char *text = cells->pdata[i];
		guint column = i % columns;
		int padding = (int)(widths[column] - MIN(text_width(text), widths[column]));

		if (column < NUMBER_COLUMNS)
			fprintf(out, "%*s%s  ", padding, "", text);
		else if (column + 1 < columns)
			fprintf(out, "%s%*s  ", text, padding, "");
		else
			fprintf(out, "%s\n", text);
	}
}

static guint count_rows(const Diff *diff, guint max_rows)
{
	return max_rows ? MIN(max_rows, diff->rows->len) : diff->rows->len;
}

void diff_print(const Diff *diff, guint max_rows, FILE *out)
{
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
	guint rows = count_rows(diff, max_rows);

	add_cells(diff, NULL, cells);
	for (guint i = 0; i < rows; i++)
		add_cells(diff, diff_row_at(diff, i), cells);

	print_heading(diff, out);
	print_cells(cells, cells->len / (rows + 1), out);
	if (rows < diff->rows->len)
		fprintf(out, "(%u more; --rows 0 shows all)\n", diff->rows->len - rows);
}

static json_t *json_of_ratio(double ratio)
{
	return isfinite(ratio) ? json_real(ratio - 1) : json_null();
}

static json_t *json_of_change(const Diff *diff, const struct diff_change *change)
{
	return json_pack("{sI sI so so so sb sb}", "before", (json_int_t)change->value[DIFF_BEFORE], "after",
			 (json_int_t)change->value[DIFF_AFTER], "change", json_of_ratio(change->interval.ratio), "low",
			 json_of_ratio(diff->has_counts ? change->interval.low : NAN), "high",
			 json_of_ratio(change->interval.high), "significant", change->is_significant, "crosses",
			 change->crosses);
}

json_t *diff_row_to_json(const Diff *diff, const struct diff_row *row)
{
	json_t *object = json_of_keys(row->table, row->source);

	for (enum diff_part part = 0; part < DIFF_PARTS; part++)
		json_object_set_new(object, diff_part_names[part], json_of_change(diff, &row->parts[part]));
	return object;
}

json_t *diff_to_json(const Diff *diff, guint max_rows, GError **error)
{
	const struct diff_options *options = &diff->options;
	json_t *object, *rows;

	if (!json_check_keys(&diff->tables[DIFF_BEFORE]->view, diff_part_names, error))
		return NULL;

	object = json_pack("{ss sf sf so si so}", "scale", diff_scale_names[options->scale], "factor", diff->factor,
			   "confidence", options->confidence, "threshold",
			   options->threshold > 0 ? json_real(options->threshold) : json_null(), "crossed",
			   (int)diff->crossed, "whole", json_of_change(diff, &diff->whole));
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		json_object_set_new(object, diff_side_names[side],
				    json_of_summary(diff->inputs[side].profile, diff->inputs[side].series));

	rows = json_array();
	for (guint i = 0; i < count_rows(diff, max_rows); i++)
		json_array_append_new(rows, diff_row_to_json(diff, diff_row_at(diff, i)));
	json_object_set_new(object, "rows", rows);
	return object;
}

char *diff_describe_crossing(const struct diff_row *row)
{
	enum diff_part part = row->parts[DIFF_SELF].crosses ? DIFF_SELF : DIFF_TOTAL;
	const struct diff_change *change = &row->parts[part];
	g_autofree char *ratio = NULL, *interval = NULL;
	GString *text;

	if (!change->crosses)
		return NULL;

	text = g_string_new(NULL);
	for (guint column = 0; view_keys(&row->table->view)[column]; column++) {
		g_autofree char *cell = function_table_cell_text(row->table, row->source, column);

		g_string_append_printf(text, "%s%s", column ? ", " : "", cell);
	}

	ratio = describe_change(change);
	interval = describe_interval(&change->interval);
	g_string_append_printf(text, ": %s %s (%s)", diff_part_names[part], ratio, interval);
	return g_string_free(text, FALSE);
}
