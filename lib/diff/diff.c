// SPDX-License-Identifier: GPL-2.0
#include "lib/diff/diff.h"

#include <math.h>
#include <string.h>

#include "lib/diff/baseline.h"
#include "lib/error.h"

/* Folded stacks whose numbers add up to this are taken to hold weights, such as nanoseconds, and not counts. */
#define MAX_FOLDED_SAMPLES 100000000

/* Squares are scaled to add up to this, so that a function table can sum them as whole numbers. */
#define SQUARES_RANGE 0x1p62

/* A change that falls short of the threshold by less than this many standard errors may be one that reaches it. */
#define THRESHOLD_Z 2.0

const char *const diff_side_names[] = { "before", "after", NULL };
const char *const diff_part_names[] = { "self", "total", NULL };
const char *const diff_scale_names[] = { "share", "rate", "sum", NULL };

static gboolean is_folded(const struct series *series)
{
	return g_str_equal(series->event, EVENT_FOLDED);
}

gboolean diff_series_match(const struct series *a, const struct series *b)
{
	return is_folded(a) || is_folded(b) ||
	       (g_str_equal(a->event, b->event) && g_str_equal(a->unit, b->unit) &&
		(g_str_equal(a->profiler, b->profiler) || !*a->profiler || !*b->profiler));
}

static gboolean has_counts(const struct series *series, guint64 total)
{
	if (is_folded(series))
		return total < MAX_FOLDED_SAMPLES;
	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);

		if (entry->weight && !entry->samples)
			return FALSE;
	}
	return TRUE;
}

/* The samples of one entry are taken to weigh the same. */
static double squares_of(const Diff *diff, const struct view *view, const struct entry *entry)
{
	double value = (double)view_value(view, (struct amount){ entry->weight, entry->samples });

	if (diff->options.sample_weight > 0)
		return value * diff->options.sample_weight;
	return value * MAX(value / (double)MAX(entry->samples, 1), 1);
}

/* The row that has the same keys, made if there is none. @keys gives rows their numbers. */
static struct diff_row *find_row(Diff *diff, Intern *keys, const FunctionTable *table, const struct function_row *row)
{
	g_autoptr(GString) key = g_string_new(NULL);
	guint32 id;

	for (guint column = 0; view_keys(&table->view)[column]; column++) {
		const struct frame *frame = function_table_cell(table, row, column);

		g_string_append_printf(key, "%s%c%s%c%s%c%u %u ", frame->name, 0, frame->binary, 0, frame->file, 0,
				       frame->kind, frame->line);
	}
	id = intern_add(keys, key->str, key->len);
	if (id > diff->rows->len)
		g_array_append_vals(diff->rows, &(struct diff_row){ .table = table, .source = row }, 1);
	return diff_row_at(diff, id - 1);
}

static void set_value(struct diff_change *change, enum diff_side side, guint64 value)
{
	change->value[side] = value;
	change->tally.sum[side] = (double)value;
}

static void add_values(Diff *diff, Intern *keys, enum diff_side side)
{
	const FunctionTable *table = diff->tables[side];

	set_value(&diff->whole, side, table->total);
	for (guint i = 0; i < table->rows->len; i++) {
		const struct function_row *source = &g_array_index(table->rows, struct function_row, i);
		struct diff_row *row = find_row(diff, keys, table, source);

		set_value(&row->parts[DIFF_SELF], side, view_value(&table->view, source->self));
		set_value(&row->parts[DIFF_TOTAL], side, source->total);
	}
}

/* From a second table, of a series that has squares in place of values, and so has the same rows. */
static gboolean add_squares(Diff *diff, Intern *keys, enum diff_side side, GError **error)
{
	const struct view *view = &diff->tables[side]->view;
	struct series series = *diff->inputs[side].series;
	g_autoptr(GArray) entries = g_array_copy(series.entries);
	g_autoptr(FunctionTable) table = NULL;
	double *whole = &diff->whole.tally.squares[side], unit;

	for (guint i = 0; i < entries->len; i++)
		*whole += squares_of(diff, view, &g_array_index(entries, struct entry, i));
	unit = *whole / SQUARES_RANGE;
	for (guint i = 0; i < entries->len; i++) {
		struct entry *entry = &g_array_index(entries, struct entry, i);

		entry->weight = entry->samples = (guint64)ceil(squares_of(diff, view, entry) / unit);
	}

	series.entries = entries;
	table = function_table_create(diff->inputs[side].profile, &series, view, error);
	for (guint i = 0; table && i < table->rows->len; i++) {
		const struct function_row *source = &g_array_index(table->rows, struct function_row, i);
		struct diff_row *row = find_row(diff, keys, table, source);

		row->parts[DIFF_SELF].tally.squares[side] = (double)source->self.weight * unit;
		row->parts[DIFF_TOTAL].tally.squares[side] = (double)source->total * unit;
	}
	return table != NULL;
}

static double share_of(const Diff *diff, const struct diff_change *change, enum diff_side side)
{
	return change->tally.sum[side] / diff->whole.tally.sum[side];
}

static double size_of(const Diff *diff, const struct diff_change *change)
{
	return share_of(diff, change, DIFF_BEFORE) + share_of(diff, change, DIFF_AFTER);
}

/*
 * The chance of any wrong interval is split evenly between self and total, and then among the rows by their size. So
 * a thousand tiny functions do not blur a large one. The whole counts as one more total.
 */
static void share_out_doubt(Diff *diff)
{
	double doubt = (1 - diff->options.confidence) / DIFF_PARTS;

	for (enum diff_part part = 0; part < DIFF_PARTS; part++) {
		double sizes = part == DIFF_TOTAL ? size_of(diff, &diff->whole) : 0;

		for (guint i = 0; i < diff->rows->len; i++)
			sizes += size_of(diff, &diff_row_at(diff, i)->parts[part]);
		for (guint i = 0; i < diff->rows->len; i++) {
			struct diff_change *change = &diff_row_at(diff, i)->parts[part];

			change->z = interval_z(doubt * size_of(diff, change) / sizes);
		}
		if (part == DIFF_TOTAL)
			diff->whole.z = interval_z(doubt * size_of(diff, &diff->whole) / sizes);
	}
}

/* Returns the variance of the factor's logarithm. */
static double set_factor(Diff *diff)
{
	struct tally baseline;

	diff->factor = 1;
	if (diff->options.scale == DIFF_SCALE_RATE)
		diff->factor = (double)diff->inputs[DIFF_BEFORE].profile->duration_ns /
			       (double)diff->inputs[DIFF_AFTER].profile->duration_ns;
	if (diff->options.scale != DIFF_SCALE_SHARE)
		return 0;

	baseline = diff->has_counts ? diff_find_baseline(diff) : diff->whole.tally;
	diff->factor = baseline.sum[DIFF_BEFORE] / baseline.sum[DIFF_AFTER];
	return tally_log_variance(&baseline);
}

static void judge(const Diff *diff, struct diff_change *change, double log_variance, gboolean may_cross)
{
	const struct diff_options *options = &diff->options;
	struct evidence evidence;

	change->interval = (struct interval){ 1, 0, INFINITY };
	if (!change->value[DIFF_BEFORE] && !change->value[DIFF_AFTER])
		return;

	evidence = evidence_of(&change->tally, &diff->whole.tally);
	evidence.step *= diff->factor;
	change->interval = evidence_interval(evidence, change->z, log_variance);
	if (!diff->has_counts)
		change->interval = (struct interval){ change->interval.ratio, 0, INFINITY };

	change->is_significant = change->interval.low > 1 || change->interval.high < 1;
	change->crosses =
		may_cross && options->threshold > 0 && change->interval.low > 1 &&
		MAX(share_of(diff, change, DIFF_BEFORE), share_of(diff, change, DIFF_AFTER)) >= options->min_share &&
		evidence_interval(evidence, THRESHOLD_Z, log_variance).high >= 1 + options->threshold;
}

static double weight_moved(const Diff *diff, const struct diff_change *change)
{
	return fabs(change->tally.sum[DIFF_AFTER] * diff->factor - change->tally.sum[DIFF_BEFORE]);
}

static int compare_rows(const void *a, const void *b, void *data)
{
	const Diff *diff = data;
	const struct diff_change *left = ((const struct diff_row *)a)->parts;
	const struct diff_change *right = ((const struct diff_row *)b)->parts;
	const enum diff_part parts[] = { diff->options.order, DIFF_SELF + DIFF_TOTAL - diff->options.order };

	for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
		double excess = weight_moved(diff, &right[parts[i]]) - weight_moved(diff, &left[parts[i]]);

		if (left[parts[i]].is_significant != right[parts[i]].is_significant)
			return left[parts[i]].is_significant ? -1 : 1;
		if (left[parts[i]].is_significant && excess != 0)
			return excess > 0 ? 1 : -1;
	}
	for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
		double excess = weight_moved(diff, &right[parts[i]]) - weight_moved(diff, &left[parts[i]]);

		if (excess != 0)
			return excess > 0 ? 1 : -1;
	}
	return 0;
}

static void judge_rows(Diff *diff)
{
	double log_variance;

	share_out_doubt(diff);
	log_variance = set_factor(diff);
	judge(diff, &diff->whole, log_variance, FALSE);

	for (guint i = 0; i < diff->rows->len; i++) {
		struct diff_row *row = diff_row_at(diff, i);
		gboolean is_marker = row->source->frame && row->source->frame->kind == CALL_MARKER;

		for (enum diff_part part = 0; part < DIFF_PARTS; part++)
			judge(diff, &row->parts[part], log_variance, !is_marker);
		diff->crossed += row->parts[DIFF_SELF].crosses || row->parts[DIFF_TOTAL].crosses;
	}
	g_array_sort_with_data(diff->rows, compare_rows, diff);
}

static gboolean check_events(const struct diff_input *inputs, enum diff_scale scale, GError **error)
{
	const struct series *before = inputs[DIFF_BEFORE].series, *after = inputs[DIFF_AFTER].series;

	if (!diff_series_match(before, after))
		return error_usage(error,
				   "before is of %s in %s%s%s, and after of %s in %s%s%s; only one event, in one unit, "
				   "can be compared",
				   before->event, before->unit, *before->profiler ? " from " : "", before->profiler,
				   after->event, after->unit, *after->profiler ? " from " : "", after->profiler);
	if (scale != DIFF_SCALE_SHARE && is_folded(before) != is_folded(after))
		return error_usage(error,
				   "folded stacks state no unit, so beside %s only their shares can be compared; "
				   "use --scale share",
				   is_folded(before) ? after->event : before->event);
	return TRUE;
}

static gboolean check_side(Diff *diff, enum diff_side side, GError **error)
{
	const struct diff_input *input = &diff->inputs[side];
	const FunctionTable *table = diff->tables[side];
	const char *name = diff_side_names[side];

	if (!table->total)
		return error_usage(error, "%s has no samples of %s%s%s, so there is nothing to compare", name,
				   input->series->event, input->profile->filter ? " where " : "",
				   input->profile->filter ?: "");
	if (diff->options.scale == DIFF_SCALE_RATE && !input->profile->duration_ns)
		return error_usage(error, "%s states no duration, and so has no rates; use --scale share or sum", name);
	if (diff->options.sample_weight > 0 || has_counts(input->series, table->total) ||
	    (table->view.measure == MEASURE_SAMPLES && !is_folded(input->series)))
		return TRUE;

	diff->has_counts = FALSE;
	return diff->options.threshold <= 0 ||
	       error_usage(error,
			   "%s has weights but no counts of samples, so a change cannot be told from chance; give "
			   "--sample-weight, such as 10ms for 100 Hz, or compare kstrobe's own files",
			   name);
}

Diff *diff_create(const struct diff_input inputs[DIFF_SIDES], const struct view *view,
		  const struct diff_options *options, GError **error)
{
	g_autoptr(Diff) diff = g_new0(Diff, 1);
	g_autoptr(Intern) keys = intern_create();

	memcpy(diff->inputs, inputs, sizeof(diff->inputs));
	diff->options = *options;
	diff->has_counts = TRUE;
	diff->rows = g_array_new(FALSE, FALSE, sizeof(struct diff_row));
	if (!check_events(inputs, options->scale, error))
		return NULL;

	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		diff->tables[side] = function_table_create(inputs[side].profile, inputs[side].series, view, error);
		if (!diff->tables[side] || !check_side(diff, side, error))
			return NULL;
		add_values(diff, keys, side);
		if (!add_squares(diff, keys, side, error))
			return NULL;
	}

	judge_rows(diff);
	return g_steal_pointer(&diff);
}

void diff_destroy(Diff *diff)
{
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		function_table_destroy(diff->tables[side]);
	g_array_unref(diff->rows);
	g_free(diff);
}

gboolean diff_is_too_coarse(const Diff *diff)
{
	for (guint i = 0; i < diff->rows->len; i++) {
		const struct interval *interval = &diff_row_at(diff, i)->parts[DIFF_SELF].interval;

		if (interval->low * (1 + diff->options.threshold) > interval->ratio)
			return FALSE;
	}
	return TRUE;
}
