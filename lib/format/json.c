// SPDX-License-Identifier: GPL-2.0
/* The summary and the function table as one object. It is ASCII, so no name in it can steer a terminal. */
#include "lib/format/json.h"

#include "lib/error.h"
#include "lib/summary.h"
#include "lib/text.h"

static const char *const row_fields[] = { "self", "total", "samples", "weight", NULL };

/* Sums stop at SUM_MAX, which fits. */
static void set_sum(json_t *object, const char *key, guint64 sum)
{
	json_object_set_new(object, key, json_integer((json_int_t)sum));
}

static json_t *set_amount(json_t *object, struct amount amount)
{
	set_sum(object, "samples", amount.samples);
	set_sum(object, "weight", amount.weight);
	return object;
}

static json_t *cell_value(const struct frame *frame, const char *key)
{
	if (frame->kind == CALL_MISSING_LABEL)
		return json_null();
	if (frame->kind == CALL_NUMBER_LABEL)
		return json_integer(g_ascii_strtoll(frame->name, NULL, 10));
	if (g_str_equal(key, KEY_LINE))
		return frame->line ? json_integer(frame->line) : json_null();
	return json_string(frame_text(frame, key));
}

gboolean json_check_keys(const struct view *view, const char *const *fields, GError **error)
{
	for (const char *const *key = view_keys(view); *key; key++)
		if (g_strv_contains(fields, *key))
			return error_usage(error, "rows in JSON have a field '%s' of their own; use --format top",
					   *key);
	return TRUE;
}

json_t *json_of_keys(const FunctionTable *table, const struct function_row *row)
{
	const char *const *keys = view_keys(&table->view);
	json_t *object = json_object();

	for (guint column = 0; keys[column]; column++)
		json_object_set_new(object, keys[column],
				    cell_value(function_table_cell(table, row, column), keys[column]));
	if (row->frame)
		json_object_set_new(object, KEY_KIND, json_string(frame_kind_name(row->frame)));
	return object;
}

static gboolean add_rows(json_t *report_object, const struct report *report, GError **error)
{
	g_autoptr(FunctionTable) table =
		function_table_create(report->profile, report->series->pdata[0], &report->view, error);
	json_t *rows;

	if (!table)
		return FALSE;

	rows = json_array();
	for (guint i = 0; i < table->rows->len; i++) {
		const struct function_row *row = &g_array_index(table->rows, struct function_row, i);
		json_t *object = json_of_keys(table, row);

		set_sum(object, "self", view_value(&table->view, row->self));
		set_sum(object, "total", row->total);
		json_array_append_new(rows, set_amount(object, row->self));
	}
	json_object_set_new(report_object, "rows", rows);
	return TRUE;
}

json_t *json_of_name(const char *text)
{
	g_autofree char *safe = text_for_terminal(text);

	return json_string(safe);
}

json_t *json_of_losses(const struct series *series)
{
	json_t *losses = json_object();

	for (guint i = 0; i < series->losses->len; i++) {
		const struct loss *loss = &g_array_index(series->losses, struct loss, i);

		json_object_set_new(losses, loss->cause,
				    set_amount(json_object(), (struct amount){ loss->weight, loss->samples }));
	}
	return losses;
}

json_t *json_of_summary(const Profile *profile, const struct series *series)
{
	struct summary summary = summary_of(profile, series);
	json_t *object = json_pack("{ss ss ss ss}", "profiler", series->profiler, "event", series->event, "source",
				   series->source, "unit", series->unit);
	json_t *notices = json_array();

	set_amount(object, summary.total);
	if (profile->filter) {
		json_object_set_new(object, "where", json_string(profile->filter));
		json_object_set_new(object, "unfiltered", set_amount(json_object(), summary.unfiltered));
	}
	json_object_set_new(object, "start_unix_ns", json_integer(profile->start_unix_ns));
	set_sum(object, "duration_ns", profile->duration_ns);
	json_object_set_new(object, "lost", json_of_losses(series));
	set_sum(object, "throttled", series->throttled);
	json_object_set_new(object, "incomplete", set_amount(json_object(), summary.incomplete));
	json_object_set_new(object, "truncated", set_amount(json_object(), summary.truncated));

	for (guint i = 0; i < profile->notices->len; i++)
		json_array_append_new(notices, json_string(profile->notices->pdata[i]));
	json_object_set_new(object, "notices", notices);
	return object;
}

gboolean format_json(const struct report *report, FILE *out, GError **error)
{
	json_auto_t *object = json_of_summary(report->profile, report->series->pdata[0]);

	if (!json_check_keys(&report->view, row_fields, error) ||
	    !(report->function ? json_add_callers : add_rows)(object, report, error))
		return FALSE;

	json_dumpf(object, out, JSON_ENSURE_ASCII | (report->is_one_of_many ? JSON_COMPACT : JSON_INDENT(2)));
	fputc('\n', out);
	return TRUE;
}
