/* SPDX-License-Identifier: GPL-2.0 */
/* The options that say how to compare two profiles, and the comparing. The command and the collector share them. */
#pragma once

#include "lib/diff/diff.h"
#include "lib/diff/sides.h"
#include "lib/query/wish.h"

#define DIFF_DEFAULT_CONFIDENCE "99%"
#define DIFF_DEFAULT_MIN_SHARE	"1%"

/* It owns its strings. */
typedef struct differ {
	/* As typed. */
	Presenter presenter; /* for what holds on both sides; the format is top or json, or a server's graph */
	Sides sides;
	char *scale, *sort, *fail_above, *min_share, *confidence, *sample_weight;

	/* Worked out from those. */
	struct diff_options options;
	GPtrArray *keys;
} Differ;

void differ_deinit(Differ *differ);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Differ, differ_deinit)

/* Checks the options, once they have been parsed. */
gboolean differ_prepare(Differ *differ, GError **error);

/* What a collector must sum for one side. It lies in @pool, and points into @differ. */
Wish *differ_wish(const Differ *differ, enum diff_side side, MessagePool *pool);

/*
 * Applies each side's selection, which has marked its profile, and compares an event that both have. It changes the
 * profiles, and adds to their notices. They and @differ must outlive the result.
 */
Diff *differ_compare(const Differ *differ, Profile *const profiles[DIFF_SIDES], GError **error);

/* Writes @diff to @out, and the notices to where the presenter says. */
gboolean differ_show(const Differ *differ, const Diff *diff, FILE *out, GError **error);
