/* SPDX-License-Identifier: GPL-2.0 */
/* Rows have no times, so a batch with a timeline is also kept whole, for as long as raw rows are. */
#pragma once

#include "lib/query/wish.h"
#include "tools/collector/collector.h"

typedef struct timeline Timeline;

Timeline *timeline_of(const Profile *batch, gint64 time_ms);
void timeline_destroy(Timeline *timeline);

gboolean timeline_store(Collector *collector, const Timeline *timeline, GError **error);

/* The sum of those in the wish's range and run. */
Profile *timelines_read(Store *store, const Wish *wish, GError **error);
