/* SPDX-License-Identifier: GPL-2.0 */
/* Joins a sleeper's sample to its waker's. Either may come first, since each can wait for its files. */
#pragma once

#include "daemon/observation.h"

typedef struct wakeups Wakeups;

Wakeups *wakeups_create(struct observer next);
void wakeups_destroy(Wakeups *wakeups);

/* What has no part in a wake-up is passed on as it is. */
void wakeups_observe(Wakeups *wakeups, const Observation *observation);

/* Passes on the sleepers whose waker's sample must have been lost by @now_ns, which is all by G_MAXUINT64. */
void wakeups_tick(Wakeups *wakeups, guint64 now_ns);
