/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Samples that tell of a state and not of a flow, such as the bytes in use. Each has LABEL_SNAPSHOT, a number that is
 * greater in a later snapshot. They do not add up over time: a sum has the latest one of each host, run and LABEL_TIME.
 */
#pragma once

#include "lib/profile.h"

gboolean snapshots_are_event(const char *event);

typedef struct latest_snapshots LatestSnapshots;

LatestSnapshots *latest_snapshots_create(void);
void latest_snapshots_destroy(LatestSnapshots *latest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LatestSnapshots, latest_snapshots_destroy)

/* Notes a snapshot, and returns whether it is the latest so far. */
gboolean latest_snapshots_offer(LatestSnapshots *latest, const char *host, const char *run, gint64 time,
				gint64 snapshot);

/* Drops the samples of all others. */
void snapshots_keep_latest(Profile *profile);

/*
 * The same for a sum that is still growing, but only once their series have twice the entries that the last call
 * @kept, which begins as 0. So the work stays linear, however many hosts or times there are.
 */
void snapshots_thin_out(Profile *profile, gsize *kept);
