/* SPDX-License-Identifier: GPL-2.0 */
/* What a reader should know of a series before trusting its numbers. */
#pragma once

#include <stdio.h>

#include "lib/view.h"

/* The collector stores these numbers. */
enum stack_state {
	STACK_WHOLE,
	STACK_INCOMPLETE,
	STACK_TRUNCATED,
};

/* That of all stacks whose outermost frame has this kind and name. */
enum stack_state summary_state_under(enum frame_kind kind, const char *name);

struct summary {
	struct amount total;
	struct amount unfiltered; /* the total, and what a filter left out */
	struct amount incomplete; /* under FRAME_INCOMPLETE */
	struct amount truncated;  /* under FRAME_TRUNCATED */
};

struct summary summary_of(const Profile *profile, const struct series *series);

/* The same without the broken stacks, which take a pass over all of the profile's. */
struct summary summary_of_totals(const struct series *series);

/* Such as "warning: timer lost 12 samples (ring_full), 1 sample (nested)", or NULL if nothing was lost. */
char *summary_loss_warning(const struct series *series);

/* Such as "25.00% of 400 samples weighing 4.00 s, where pid == 12", for a profile with a filter. */
char *summary_match(const Profile *profile, const struct series *series, struct summary summary);

/* Event, samples, the filter, losses and broken stacks as lines of "Name: text", each fit for a terminal. */
GStrv summary_lines(const Profile *profile, const struct series *series);

/* Those lines, and a blank one. */
void summary_print(const Profile *profile, const struct series *series, FILE *out);
