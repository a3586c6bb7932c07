/* SPDX-License-Identifier: GPL-2.0 */
/* Sums of weights, counts and durations stop at a ceiling and never wrap. */
#pragma once

#include <glib.h>

/* The most that pprof and our JSON can carry. */
#define SUM_MAX ((guint64)G_MAXINT64)

static inline void sum_add(guint64 *sum, guint64 amount)
{
	if (!g_uint64_checked_add(sum, *sum, amount) || *sum > SUM_MAX)
		*sum = SUM_MAX;
}
