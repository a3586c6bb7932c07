// SPDX-License-Identifier: GPL-2.0
#include "lib/diff/baseline.h"

/* Each takes a pass over all rows. */
#define MAX_MOVED 100

/* Where "this one grew" and "that one shrank" explain the samples about equally well, the first is believed. */
#define GROWTH_BONUS 9

static gboolean is_in_baseline(const struct diff_row *row)
{
	const guint64 *value = row->parts[DIFF_SELF].value;

	return !row->has_moved && (value[DIFF_BEFORE] || value[DIFF_AFTER]);
}

/* Rounding may leave squares too small, but no sample of a sum above 0 weighs less than 1. */
static struct tally subtract(struct tally from, const struct tally *part)
{
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		from.sum[side] -= part->sum[side];
		from.squares[side] = MAX(from.squares[side] - part->squares[side], from.sum[side]);
	}
	return from;
}

/* How badly the row and the rest of @baseline fit one ratio, or 0 if chance explains that. */
static double misfit(const Diff *diff, const struct diff_change *self, const struct tally *baseline)
{
	double ratio = baseline->sum[DIFF_AFTER] / baseline->sum[DIFF_BEFORE], deviance;
	struct tally rest = subtract(*baseline, &self->tally);

	if (rest.sum[DIFF_BEFORE] < 1 || rest.sum[DIFF_AFTER] < 1)
		return 0;

	deviance = evidence_deviance(evidence_of(&self->tally, &diff->whole.tally), ratio) +
		   evidence_deviance(evidence_of(&rest, &diff->whole.tally), ratio);
	if (deviance <= self->z * self->z)
		return 0;
	return deviance + (self->tally.sum[DIFF_AFTER] > ratio * self->tally.sum[DIFF_BEFORE] ? GROWTH_BONUS : 0);
}

static struct diff_row *find_worst_fit(const Diff *diff, const struct tally *baseline)
{
	struct diff_row *worst = NULL;
	double most = 0;

	for (guint i = 0; i < diff->rows->len; i++) {
		struct diff_row *row = diff_row_at(diff, i);
		double own = is_in_baseline(row) ? misfit(diff, &row->parts[DIFF_SELF], baseline) : 0;

		if (own > most) {
			most = own;
			worst = row;
		}
	}
	return worst;
}

struct tally diff_find_baseline(Diff *diff)
{
	struct tally baseline = diff->whole.tally;
	guint candidates = 0;

	for (guint i = 0; i < diff->rows->len; i++)
		candidates += is_in_baseline(diff_row_at(diff, i));

	while (diff->moved < MIN(candidates / 2, MAX_MOVED)) {
		struct diff_row *row = find_worst_fit(diff, &baseline);

		if (!row)
			break;
		row->has_moved = TRUE;
		diff->moved++;
		baseline = subtract(baseline, &row->parts[DIFF_SELF].tally);
	}
	return baseline;
}
