/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the tables of processes and cgroups in step with perf's records of fork, exec, exit, mmap and new cgroups. */
#pragma once

#include "daemon/capture/backend.h"

/* Where perf_event_open() is denied, it says so, and the table has only /proc to go by. */
struct side_band *side_band_open(Capture *capture);
void side_band_close(struct side_band *side_band);

Cgroups *side_band_cgroups(const struct side_band *side_band);

/* @cpu has come online, and has been unwatched for a moment. */
void side_band_follow_cpu(struct side_band *side_band, guint cpu);

/* FALSE if records may have been missed since the last call. */
gboolean side_band_was_whole(struct side_band *side_band);
