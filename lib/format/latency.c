// SPDX-License-Identifier: GPL-2.0
/* The latencies of requests: percentiles and a histogram for each endpoint, or for each combination of the keys. */
#include <string.h>

#include "lib/error.h"
#include "lib/format/format.h"
#include "lib/function_table.h"
#include "lib/sum.h"
#include "lib/summary.h"

#define BAR_WIDTH 40
/* Bounds go 1, 2, 5, 10 and so on, from a microsecond up to a day. */
#define BUCKETS 34

struct point {
	guint64 latency_ns, count;
};

struct distribution {
	char *title;
	GArray *points;
	struct amount total;
};

static void destroy_distribution(void *data)
{
	struct distribution *distribution = data;

	g_free(distribution->title);
	g_array_unref(distribution->points);
	g_free(distribution);
}

static int compare_points(const void *a, const void *b)
{
	guint64 left = ((const struct point *)a)->latency_ns, right = ((const struct point *)b)->latency_ns;

	return (left > right) - (left < right);
}

static int compare_distributions(const void *a, const void *b)
{
	const struct distribution *left = *(struct distribution *const *)a, *right = *(struct distribution *const *)b;

	if (left->total.weight != right->total.weight)
		return left->total.weight > right->total.weight ? -1 : 1;
	return strcmp(left->title, right->title);
}

static char *title_of(const FunctionTable *table, const struct function_row *row, guint columns)
{
	GString *title = g_string_new(NULL);

	for (guint column = 0; column < columns; column++) {
		g_autofree char *cell = frame_title(function_table_cell(table, row, column), "");

		g_string_append_printf(title, "%s%s", column ? "  " : "", cell);
	}
	return g_string_free(title, FALSE);
}

/* The table's last key, after @columns others, is the latency. */
static GPtrArray *gather(const FunctionTable *table, guint columns)
{
	GPtrArray *distributions = g_ptr_array_new_with_free_func(destroy_distribution);
	g_autoptr(GTree) by_title = g_tree_new((GCompareFunc)strcmp);

	for (guint i = 0; i < table->rows->len; i++) {
		const struct function_row *row = &g_array_index(table->rows, struct function_row, i);
		const char *latency = function_table_cell(table, row, columns)->name;
		struct point point = { MAX(g_ascii_strtoll(latency, NULL, 10), 0), row->self.samples };
		g_autofree char *title = title_of(table, row, columns);
		struct distribution *distribution = g_tree_lookup(by_title, title);

		if (!distribution) {
			distribution = g_new0(struct distribution, 1);
			distribution->title = g_steal_pointer(&title);
			distribution->points = g_array_new(FALSE, FALSE, sizeof(struct point));
			g_ptr_array_add(distributions, distribution);
			g_tree_insert(by_title, distribution->title, distribution);
		}
		g_array_append_val(distribution->points, point);
		amount_add(&distribution->total, row->self);
	}

	for (guint i = 0; i < distributions->len; i++)
		g_array_sort(((struct distribution *)distributions->pdata[i])->points, compare_points);
	g_ptr_array_sort(distributions, compare_distributions);
	return distributions;
}

/* The least latency that at least this share of the requests did not exceed. */
static guint64 percentile(const struct distribution *distribution, guint percent)
{
	guint64 rank = (guint64)(((unsigned __int128)distribution->total.samples * percent + 99) / 100), seen = 0;
	const struct point *point = &g_array_index(distribution->points, struct point, 0);

	for (sum_add(&seen, point->count); seen < rank; sum_add(&seen, point->count))
		point++;
	return point->latency_ns;
}

static void print_time(guint64 time_ns, FILE *out)
{
	g_autofree char *text = amount_describe(time_ns, UNIT_NANOSECONDS);

	fprintf(out, " %10s", text);
}

static void print_row(const struct distribution *distribution, FILE *out)
{
	static const guint percents[] = { 50, 90, 99, 100 };

	fprintf(out, "%10" G_GUINT64_FORMAT, distribution->total.samples);
	print_time(distribution->total.weight / distribution->total.samples, out);
	for (gsize i = 0; i < G_N_ELEMENTS(percents); i++)
		print_time(percentile(distribution, percents[i]), out);
	fprintf(out, "  %s\n", distribution->title);
}

static guint64 upper_bound_ns(guint bucket)
{
	guint64 bound_ns = (guint64[]){ 1000, 2000, 5000 }[bucket % 3];

	for (guint i = 0; i < bucket / 3; i++)
		bound_ns *= 10;
	return bound_ns;
}

static void print_histogram(const struct distribution *distribution, FILE *out)
{
	guint64 counts[BUCKETS] = {}, most = 1;
	guint first = BUCKETS, last = 0;

	for (guint i = 0; i < distribution->points->len; i++) {
		const struct point *point = &g_array_index(distribution->points, struct point, i);

		while (last < BUCKETS - 1 && point->latency_ns > upper_bound_ns(last))
			last++;
		first = MIN(first, last);
		sum_add(&counts[last], point->count);
		most = MAX(most, counts[last]);
	}

	fprintf(out, "\n%s\n", distribution->title);
	for (guint bucket = first; bucket <= last; bucket++) {
		guint length = (guint)(((unsigned __int128)counts[bucket] * BAR_WIDTH + most - 1) / most);
		g_autofree char *bar = g_strnfill(length, '#');

		fputs(bucket < BUCKETS - 1 ? "  up to" : "   over", out);
		print_time(upper_bound_ns(MIN(bucket, BUCKETS - 2)), out);
		fprintf(out, " %10" G_GUINT64_FORMAT "%s%s\n", counts[bucket], length ? "  " : "", bar);
	}
}

static GPtrArray *choose_keys(const struct view *view)
{
	GPtrArray *keys = g_ptr_array_new();

	for (const char *const *key = view_keys(view); *key; key++)
		if (view_key_is_label(*key))
			g_ptr_array_add(keys, (void *)*key);
	if (!keys->len)
		g_ptr_array_add(keys, LABEL_ENDPOINT);
	g_ptr_array_add(keys, LABEL_LATENCY);
	g_ptr_array_add(keys, NULL);
	return keys;
}

static const struct series *find_requests(const GPtrArray *series)
{
	for (guint i = 0; i < series->len; i++)
		if (g_str_equal(((const struct series *)series->pdata[i])->event, EVENT_REQUESTS))
			return series->pdata[i];
	return NULL;
}

gboolean format_latency(const struct report *report, FILE *out, GError **error)
{
	const struct series *series = find_requests(report->series);
	g_autoptr(GPtrArray) keys = choose_keys(&report->view), distributions = NULL;
	const struct view view = { .measure = MEASURE_SAMPLES, .keys = (const char *const *)keys->pdata };
	g_autoptr(FunctionTable) table = NULL;
	guint rows;

	if (!series)
		return error_failed(error,
				    "there are no requests here; `kstrobe record --profiler requests` takes them");
	table = function_table_create(report->profile, series, &view, error);
	if (!table)
		return FALSE;
	distributions = gather(table, keys->len - 2);
	rows = MIN(distributions->len, report->max_rows ?: G_MAXUINT);

	summary_print(report->profile, series, out);
	fprintf(out, "%10s %10s %10s %10s %10s %10s\n", "requests", "mean", "p50", "p90", "p99", "max");
	for (guint i = 0; i < rows; i++)
		print_row(distributions->pdata[i], out);
	if (rows < distributions->len)
		fprintf(out, "(%u more; --rows 0 shows all)\n", distributions->len - rows);
	for (guint i = 0; i < rows; i++)
		print_histogram(distributions->pdata[i], out);
	if (report->is_one_of_many)
		fputc('\n', out);
	return TRUE;
}
