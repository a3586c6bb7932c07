/* SPDX-License-Identifier: GPL-2.0 */
/* The fleet's samples as one profile: summed by the store, named, and with the collector's schemas applied. */
#pragma once

#include "lib/query/wish.h"
#include "tools/collector/collector.h"

/*
 * With no batch in the range, the profile has no series. For a wish that was made from a selection, wish_finish() and
 * selection_apply() do the rest.
 */
Profile *gather(Collector *collector, const Wish *asked, GError **error);
