/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Time, which a batch knows and a sum of batches does not. Before a batch is added to others, it gets LABEL_TIME from
 * the middle of its window. That is rounded down as far as no bound or bucket of the query can tell, so batches that
 * the query treats alike still share their entries. Samples that have times of their own get it from those.
 */
#pragma once

#include "lib/query/match.h"

/* It begins as zeros. */
struct windows {
	gint64 start_unix_ns;	 /* what offsets count from; unless it is set, the start of the first batch */
	gint64 earliest_unix_ns; /* 0 while no batch has had a time */
	guint64 without_time;
	guint64 straddling; /* batches with a bound inside their window, or longer than a bucket */
	guint64 longest_straddling_ns;
};

/* Gives @batch its time. If that alone rules it out, it loses its samples, duration and losses at once. */
void windows_mark(struct windows *windows, const Query *query, Profile *batch);

/* Whether offsets were counted from a batch that turned out not to be the earliest. */
gboolean windows_began_late(const struct windows *windows, const Query *query);

/* Tells of the batches, marked since the last call, whose time was missing or too coarse. */
void windows_add_notices(struct windows *windows, Profile *profile);

/* The greatest multiple of @width up to @number. */
gint64 windows_round_down(gint64 number, gint64 width);
