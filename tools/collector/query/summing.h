/* SPDX-License-Identifier: GPL-2.0 */
/* Has the store sum a wish, piece by piece, and makes a profile of the results. */
#pragma once

#include "lib/query/wish.h"
#include "tools/collector/store/store.h"

Profile *summing_run(Store *store, const Wish *wish, struct store_horizon horizon, GError **error);
