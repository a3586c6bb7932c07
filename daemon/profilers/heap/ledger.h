/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sampled blocks that each process has in use. A block is entered and struck in order of time, and gets its stack
 * in between or never, since unwinding may hold a sample back past its free. For the drain thread alone.
 */
#pragma once

#include "daemon/profilers/heap/series.h"

typedef struct ledger Ledger;

Ledger *ledger_create(Processes *processes);
void ledger_destroy(Ledger *ledger);

/* Returns FALSE if the block is past a limit, and will be in no snapshot. */
gboolean ledger_enter(Ledger *ledger, const struct kstrobe_sample *sample, guint64 address);

/* Gives it its stack. Returns the time of the snapshot that lacks it for want of that, or 0. */
guint64 ledger_describe(Ledger *ledger, const Observation *observation, guint64 address, struct heap_tally tally);

void ledger_strike(Ledger *ledger, const struct kstrobe_sample *sample, guint64 address);

/* Tells of the processes that run or, if there are none, of those that have ended since the last call. */
void ledger_take_snapshot(Ledger *ledger, guint64 now_ns, const struct heap_outlet *outlet);
