// SPDX-License-Identifier: GPL-2.0
/*
 * FINAL makes a batch that was inserted twice count once. It copies each row that reaches it, so rows are chosen before
 * it, in PREWHERE, which is right as long as that reads the sorting key alone. Ids travel as attached tables, which the
 * server reads many times as fast as literals.
 */
#include "tools/collector/store/clickhouse_sums.h"

#include "tools/collector/store/clickhouse_client.h"

/* Rows with their arrays are large, and a block of them should stay in the processor's cache. */
#define ARRAY_BLOCK_ROWS 256

/* As sum_add(). The engine's sum wraps, which a second one in floating point shows. */
#define SUM(column)                                                                                  \
	"toUInt64(if(sum(toFloat64(" column ")) > 1.4e19 OR sum(" column ") > 9223372036854775807, " \
	"9223372036854775807, sum(" column ")))"

#define STACK_CLASS "toUInt64(bitAnd(arrayJoin(stacks), " G_STRINGIFY(STORE_STACK_CLASSES) " - 1))"

const char *clickhouse_table_of(enum store_tier tier)
{
	return tier == TIER_RAW ? "raw" : "hourly";
}

/* FROM, then @joins, then a PREWHERE to which more may be added. */
static GString *rows_in(Call *call, const struct store_range *range, const char *joins)
{
	GString *sql = g_string_new(NULL);

	g_string_printf(sql,
			"FROM %s%s FINAL %s PREWHERE hour >= " SIGNED " AND hour <= " SIGNED " AND time_ms >= " SIGNED
			" AND time_ms < " SIGNED,
			clickhouse_table_of(range->tier), call->house->all, joins, range->from_ms / MS_PER_HOUR,
			range->to_ms / MS_PER_HOUR, range->from_ms, range->to_ms);
	if (range->batches) {
		call_attach(call, "batches", range->batches, NULL);
		g_string_append(sql, " AND batch IN batches");
	}
	return sql;
}

static GString *chosen_rows(Call *call, const struct store_choice *choice, const char *joins)
{
	GString *sql = rows_in(call, &choice->range, joins);

	call->block_rows = ARRAY_BLOCK_ROWS;
	call_attach(call, "services", choice->services, NULL);
	call_attach(call, "chosen_series", choice->series.ids, NULL);
	return g_string_append(sql, " AND service IN services AND series IN chosen_series");
}

/* For a query with a LIMIT of one more than may be. */
static GArray *end_within_limit(Call *call, GArray *results, GError **error)
{
	if (results->len > STORE_MAX_SUMS)
		store_fail_too_many(&call->error);
	return call_end_with(call, results, error);
}

GArray *clickhouse_list_series(Store *store, const struct store_range *range, GError **error)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct store_series));
	Call call = call_begin(store);
	g_autoptr(GString) rows = rows_in(&call, range, "");

	call_select(&call,
		    "SELECT series, any(service), %s, min(time_ms - intDiv(duration_ms, 2)),"
		    " max(time_ms - intDiv(duration_ms, 2) + duration_ms) %s AND series != 0 GROUP BY series LIMIT %u",
		    SUM("weight") ", " SUM("samples"), rows->str, STORE_MAX_SUMS + 1);
	while (call_has_row(&call)) {
		struct store_series series;

		series.id = call_number(&call);
		series.service = call_number(&call);
		series.total.weight = call_number(&call);
		series.total.samples = call_number(&call);
		series.first_ms = (gint64)call_number(&call);
		series.last_ms = (gint64)call_number(&call);
		g_array_append_val(all, series);
	}
	return end_within_limit(&call, all, error);
}

GArray *clickhouse_list_labels(Store *store, const struct store_choice *choice, GError **error)
{
	Call call = call_begin(store);
	g_autoptr(GString) rows = chosen_rows(&call, choice, "ARRAY JOIN run_labels AS labels");

	call_select(&call, "SELECT labels %s GROUP BY labels LIMIT %u", rows->str, STORE_MAX_SUMS + 1);
	return end_within_limit(&call, call_numbers(&call), error);
}

/* The one group that @mapping has, or -1 if it has several. */
static gint64 only_group(const struct store_mapping *mapping)
{
	const guint32 *groups = mapping->ids ? (const guint32 *)mapping->groups->data : NULL;

	for (guint i = 1; groups && i < mapping->groups->len; i++)
		if (groups[i] != *groups)
			return -1;
	return groups ? *groups : 0;
}

/* A JOIN that gives each value of @column its `COLUMN_map_group`. */
static char *join_groups(Call *call, const char *column, const struct store_mapping *mapping)
{
	g_autofree char *table = g_strconcat(column, "_map", NULL);

	call_attach(call, table, mapping->ids, mapping->groups);
	return g_strdup_printf("ALL INNER JOIN %1$s ON %2$s = %1$s_id", table, column);
}

/*
 * The answer has the columns series_group, labels_group, bucket, stack and the two sums. The first three are left out
 * where they cannot differ, since the engine groups fastest by a single number.
 */
static void select_sums(Call *call, const struct store_choice *choice, gboolean by_series, gboolean by_labels)
{
	g_autofree char *series_join = by_series ? join_groups(call, "series", &choice->series) : NULL;
	g_autofree char *labels_join = by_labels ? join_groups(call, "labels", &choice->labels) : NULL;
	g_autofree char *joins = g_strconcat("ARRAY JOIN run_weight AS each_weight, run_samples AS each_samples, ",
					     choice->labels.ids ? "run_labels AS labels, " : "",
					     "run_stacks AS stacks ", series_join ?: labels_join, NULL);
	g_autoptr(GString) rows = chosen_rows(call, choice, joins), columns = g_string_new(NULL),
			   keys = g_string_new(NULL), sql = g_string_new(NULL);
	gboolean is_nested = by_series && by_labels;
	const char *bucket = choice->bucket_ms ? "bucket, " : "";
	const char *stack = choice->by_class ? STACK_CLASS : "arrayJoin(stacks)";

	if (choice->labels.ids) {
		call_attach(call, "chosen_labels", choice->labels.ids, NULL);
		g_string_append(rows, " WHERE labels IN chosen_labels");
	}
	if (by_series)
		g_string_append(keys, "series_map_group, ");
	if (by_labels)
		g_string_append(keys, is_nested ? "labels, " : "labels_map_group, ");
	if (choice->bucket_ms)
		g_string_printf(columns, "intDiv(time_ms, " SIGNED ") * " SIGNED " AS bucket, ", choice->bucket_ms,
				choice->bucket_ms);

	g_string_printf(sql, "SELECT %s%s%s AS stack, %s %s GROUP BY %s%sstack", keys->str, columns->str, stack,
			SUM("each_weight") " AS summed_weight, " SUM("each_samples") " AS summed_samples", rows->str,
			keys->str, bucket);

	/* A SELECT of ClickHouse 18 can have one JOIN. */
	if (is_nested)
		call_select(call,
			    "SELECT series_map_group, labels_map_group, %sstack, %s FROM (%s) AS by_labels %s"
			    " GROUP BY series_map_group, labels_map_group, %sstack LIMIT %u",
			    bucket, SUM("summed_weight") ", " SUM("summed_samples"), sql->str, labels_join, bucket,
			    STORE_MAX_SUMS + 1);
	else
		call_select(call, "%s LIMIT %u", sql->str, STORE_MAX_SUMS + 1);
}

static guint32 read_group(Call *call, gint64 only)
{
	return only < 0 ? cursor_unsigned(&call->answer, sizeof(guint32)) : (guint32)only;
}

GArray *clickhouse_sum(Store *store, const struct store_choice *choice, GError **error)
{
	gint64 series_group = only_group(&choice->series), labels_group = only_group(&choice->labels);
	GArray *sums = g_array_new(FALSE, FALSE, sizeof(struct store_sum));
	Call call = call_begin(store);

	select_sums(&call, choice, series_group < 0, labels_group < 0);
	while (call_has_row(&call)) {
		struct store_sum sum;

		sum.series_group = read_group(&call, series_group);
		sum.labels_group = read_group(&call, labels_group);
		sum.bucket_ms = choice->bucket_ms ? (gint64)call_number(&call) : 0;
		sum.stack = call_number(&call);
		sum.amount.weight = call_number(&call);
		sum.amount.samples = call_number(&call);
		g_array_append_val(sums, sum);
	}
	return end_within_limit(&call, sums, error);
}

GArray *clickhouse_count_batches(Store *store, gint64 from_ms, gint64 to_ms, GError **error)
{
	GArray *hours = g_array_new(FALSE, FALSE, sizeof(struct store_hour));
	Call call = call_begin(store);
	g_autoptr(GString) rows = rows_in(&call, &(struct store_range){ TIER_RAW, from_ms, to_ms, NULL }, "");

	call_select(&call, "SELECT hour, count() %s AND service = 0 AND series = 0 GROUP BY hour ORDER BY hour",
		    rows->str);
	while (call_has_row(&call)) {
		struct store_hour hour;

		hour.start_ms = (gint64)call_number(&call) * MS_PER_HOUR;
		hour.batches = call_number(&call);
		g_array_append_val(hours, hour);
	}
	return call_end_with(&call, hours, error);
}
