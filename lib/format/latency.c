// SPDX-License-Identifier: GPL-2.0
/* Percentiles and a histogram of latencies: for each endpoint or call path, or for each combination of the keys. */
#include <string.h>

#include "lib/call_tree.h"
#include "lib/error.h"
#include "lib/format/format.h"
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

static gboolean is_of_calls(const struct series *series)
{
	return g_str_equal(series->profiler, PROFILER_LATENCY);
}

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

/* For each of the tree's calls, the index of its caller. */
static guint32 *find_callers(const CallTree *tree)
{
	guint32 *callers = g_new0(guint32, tree->count);

	for (guint32 i = 1; i < tree->count; i++)
		for (callers[i] = i - 1; tree->calls[callers[i]].depth >= tree->calls[i].depth;)
			callers[i] = callers[callers[i]];
	return callers;
}

/* Its labels and, if @has_path, its frames from the innermost outwards. */
static char *title_of(const CallTree *tree, const guint32 *callers, guint32 index, gboolean has_path)
{
	g_autoptr(GString) path = g_string_new(NULL);
	GString *title = g_string_new(NULL);

	for (; index; index = callers[index]) {
		const struct call *call = &tree->calls[index];
		g_autofree char *name = frame_title(call_tree_frame(tree, call->frame), KERNEL_MARK_TEXT);

		if (call->depth <= tree->label_count)
			g_string_prepend(g_string_prepend(title, title->len ? "  " : ""), name);
		else if (has_path)
			g_string_append_printf(path, "%s%s", path->len ? " < " : "", name);
	}
	g_string_append_printf(title, "%s%s", title->len && path->len ? "  " : "", path->str);
	return g_string_free(title, FALSE);
}

/* Takes @title. */
static struct distribution *find_distribution(GPtrArray *distributions, GTree *by_title, char *title)
{
	g_autofree char *owned = title;
	struct distribution *distribution = g_tree_lookup(by_title, title);

	if (!distribution) {
		distribution = g_new0(struct distribution, 1);
		distribution->title = g_steal_pointer(&owned);
		distribution->points = g_array_new(FALSE, FALSE, sizeof(struct point));
		g_ptr_array_add(distributions, distribution);
		g_tree_insert(by_title, distribution->title, distribution);
	}
	return distribution;
}

static GPtrArray *gather(const Profile *profile, const struct series *series, const CallTree *tree, gboolean by_path)
{
	GPtrArray *distributions = g_ptr_array_new_with_free_func(destroy_distribution);
	g_autoptr(GTree) by_title = g_tree_new((GCompareFunc)strcmp);
	g_autofree struct distribution **by_call = g_new0(struct distribution *, tree->count);
	g_autofree guint32 *callers = find_callers(tree);
	const char *key = is_of_calls(series) ? LABEL_CALL_LATENCY : LABEL_LATENCY;

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);
		struct point point = { MAX(profile_label_number(profile, entry->label_set, key), 0), entry->samples };
		guint32 call = tree->entry_calls[i];

		if (!entry->samples)
			continue;
		if (!by_call[call])
			by_call[call] =
				find_distribution(distributions, by_title, title_of(tree, callers, call, by_path));
		g_array_append_val(by_call[call]->points, point);
		amount_add(&by_call[call]->total, (struct amount){ entry->weight, entry->samples });
	}

	for (guint i = 0; i < distributions->len; i++)
		g_array_sort(((struct distribution *)distributions->pdata[i])->points, compare_points);
	g_ptr_array_sort(distributions, compare_distributions);
	return distributions;
}

/* The least latency that at least this share of them did not exceed. */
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

/* Labels, and for calls perhaps the function, which stands for the whole path. */
static GPtrArray *choose_keys(const struct view *view, const struct series *series)
{
	GPtrArray *keys = g_ptr_array_new();

	for (const char *const *key = view_keys(view); *key; key++)
		if (view_key_is_label(*key))
			g_ptr_array_add(keys, (void *)*key);
	if (is_of_calls(series) && (!keys->len || view_has_key(view, KEY_FUNCTION)))
		g_ptr_array_add(keys, KEY_FUNCTION);
	if (!keys->len)
		g_ptr_array_add(keys, LABEL_ENDPOINT);
	g_ptr_array_add(keys, NULL);
	return keys;
}

static gboolean print_series(const struct report *report, const struct series *series, FILE *out, GError **error)
{
	g_autoptr(GPtrArray) keys = choose_keys(&report->view, series), distributions = NULL;
	const struct view view = { .measure = MEASURE_SAMPLES,
				   .keys = (const char *const *)keys->pdata,
				   .short_names = report->view.short_names };
	g_autoptr(CallTree) tree = call_tree_create(report->profile, series, &view, error);
	guint rows;

	if (!tree)
		return FALSE;
	distributions = gather(report->profile, series, tree, view_has_key(&view, KEY_FUNCTION));
	rows = MIN(distributions->len, report->max_rows ?: G_MAXUINT);

	summary_print(report->profile, series, out);
	fprintf(out, "%10s %10s %10s %10s %10s %10s\n", is_of_calls(series) ? "calls" : "requests", "mean", "p50",
		"p90", "p99", "max");
	for (guint i = 0; i < rows; i++)
		print_row(distributions->pdata[i], out);
	if (rows < distributions->len)
		fprintf(out, "(%u more; --rows 0 shows all)\n", distributions->len - rows);
	for (guint i = 0; i < rows; i++)
		print_histogram(distributions->pdata[i], out);
	return TRUE;
}

gboolean format_latency(const struct report *report, FILE *out, GError **error)
{
	guint printed = 0;

	for (guint i = 0; i < report->series->len; i++) {
		const struct series *series = report->series->pdata[i];

		if (!is_of_calls(series) && !g_str_equal(series->event, EVENT_REQUESTS))
			continue;
		if (printed++)
			fputc('\n', out);
		if (!print_series(report, series, out, error))
			return FALSE;
	}
	if (printed && report->is_one_of_many)
		fputc('\n', out);
	return printed ||
	       error_failed(error, "there are no requests here, and no timed calls; `kstrobe record --profiler "
				   "requests` or `--profiler latency` takes them");
}
