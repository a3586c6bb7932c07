/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An hour of samples, summed by service and stack. A rollup is made from raw rows alone, and its record says from how
 * many batches. If more come later, it no longer counts, and is made again. So any collector may make one at any time.
 */
#pragma once

#include "tools/collector/store/store.h"

enum hour_state {
	HOUR_RAW,     /* it has no rollup, or one that lacks batches */
	HOUR_ROLLED,  /* it has both */
	HOUR_EXPIRED, /* its raw rows are gone, or some of them */
};

struct hour {
	gint64 start_ms;
	enum hour_state state;
	guint64 raw_batches;

	/* Of its rollup. */
	guint64 id;
	gint64 first_ms, last_ms;
};

/* Of struct hour, in order: those with samples that the range touches. */
GArray *rollups_list_hours(Store *store, gint64 from_ms, gint64 to_ms, GError **error);

/* For one that is HOUR_RAW. It does nothing if batches arrive meanwhile. */
gboolean rollups_make(Store *store, const struct hour *hour, GError **error);
