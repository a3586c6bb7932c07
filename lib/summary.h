/* SPDX-License-Identifier: GPL-2.0 */
/* What a reader should know of a series before trusting its numbers. */
#pragma once

#include "lib/view.h"

struct summary {
	struct amount total;
	struct amount incomplete; /* under FRAME_INCOMPLETE */
	struct amount truncated;  /* under FRAME_TRUNCATED */
};

struct summary summary_of(const Profile *profile, const struct series *series);

/* Such as "12 samples (ring_full), 1 sample (nested)", or NULL if nothing was lost. */
char *summary_losses(const struct series *series);

/* Event, samples, losses and broken stacks as lines of "Name: text", each fit for a terminal. */
GStrv summary_lines(const Profile *profile, const struct series *series);
