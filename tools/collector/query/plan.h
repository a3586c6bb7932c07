/* SPDX-License-Identifier: GPL-2.0 */
/* Which parts of a wish's range are read from rollups, and which from raw rows. */
#pragma once

#include "lib/query/wish.h"
#include "tools/collector/store/store.h"

#define PLAN_MAX_CUTS 64

struct piece {
	struct store_range range;
	gint64 cut_ms;		  /* the start of the range, or the latest cut before the piece */
	gint64 first_ms, last_ms; /* of rollups: the time that their batches cover */
};

/* Of struct piece, in order. Where an hour is wanted in a detail that is gone, it is left out, and @sum gets a notice.
 */
GArray *plan_pieces(Store *store, const Wish *wish, struct store_horizon horizon, Profile *sum, GError **error);
