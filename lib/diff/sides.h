/* SPDX-License-Identifier: GPL-2.0 */
/* Which samples are before and which after: by input, by time, by a condition, or by several of those. */
#pragma once

#include "lib/diff/interval.h"
#include "lib/presenter.h"
#include "lib/query/time_range.h"

enum diff_source {
	DIFF_RECORDER, /* a spool or a collector */
	DIFF_ONE_FILE,
	DIFF_TWO_FILES,
};

/* It owns its strings. */
typedef struct sides {
	/* As typed. */
	GStrv conditions[DIFF_SIDES];
	char *since, *until, *before_since, *before_until, *run;

	/* Set by the command. */
	enum diff_source source;

	/* Worked out from those. */
	struct time_range ranges[DIFF_SIDES];
	Selection *selections[DIFF_SIDES];
} Sides;

/* @presenter has what holds for both. */
gboolean sides_prepare(Sides *sides, const Presenter *presenter, GError **error);
void sides_deinit(Sides *sides);
