/* SPDX-License-Identifier: GPL-2.0 */
/* How each row of a function table has changed from one series to another. docs/diff.md gives the reasoning. */
#pragma once

#include "lib/diff/interval.h"
#include "lib/function_table.h"

enum diff_scale {
	DIFF_SCALE_SHARE, /* against the rows that kept their proportions */
	DIFF_SCALE_RATE,  /* for each second of the profile's duration */
	DIFF_SCALE_SUM,
};

enum diff_part {
	DIFF_SELF,
	DIFF_TOTAL,
	DIFF_PARTS,
};

/* Fractions are of 1. */
struct diff_options {
	enum diff_scale scale;
	enum diff_part order;
	double confidence;    /* that all intervals hold at once */
	double threshold;     /* or 0 for none */
	double min_share;     /* that a row needs, on either side, to cross it */
	double sample_weight; /* in place of what the counts imply, or 0 */
};

struct diff_input {
	const Profile *profile;
	const struct series *series;
};

struct diff_change {
	guint64 value[DIFF_SIDES]; /* in the view's measure */
	struct tally tally;
	double z;		  /* the standard errors that its interval spans each way */
	struct interval interval; /* scaled; without counts, from 0 to infinity */
	gboolean is_significant, crosses;
};

struct diff_row {
	const FunctionTable *table; /* of a side that has it */
	const struct function_row *source;
	struct diff_change parts[DIFF_PARTS];
	gboolean has_moved; /* against the others, so that shares are not measured by it */
};

typedef struct diff {
	struct diff_input inputs[DIFF_SIDES];
	struct diff_options options;
	FunctionTable *tables[DIFF_SIDES];
	gboolean has_counts;
	double factor; /* values after, times this, compare with those before */
	struct diff_change whole;
	GArray *rows;	      /* of struct diff_row: significant changes first, and then by the weight that has moved */
	guint moved, crossed; /* rows */
} Diff;

/* The inputs and the view's keys must outlive it. Fails for unlike events, and where a side has nothing to compare. */
Diff *diff_create(const struct diff_input inputs[DIFF_SIDES], const struct view *view,
		  const struct diff_options *options, GError **error);
void diff_destroy(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_destroy)

/* Whether two series can be compared. Folded stacks name no event, and go with any. */
gboolean diff_series_match(const struct series *a, const struct series *b);

/* Whether even the largest row has too few samples for its interval to be narrower than the threshold. */
gboolean diff_is_too_coarse(const Diff *diff);

/* Such as "before", "self" and "share". */
extern const char *const diff_side_names[], *const diff_part_names[], *const diff_scale_names[];

static inline struct diff_row *diff_row_at(const Diff *diff, guint index)
{
	return &g_array_index(diff->rows, struct diff_row, index);
}
