/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From samples at a routine's instructions to how often its blocks ran and its jumps were taken. Time is taken to pass
 * evenly over instructions, and each block to be left as often as it is entered. So a short block, which has too few
 * samples to tell, gets its count from its neighbours. Counts are in samples for each instruction.
 */
#pragma once

#include "daemon/symbolize/indexer/flow.h"

struct block {
	const struct flow *first, *last;
	double samples;
	double length; /* in instructions */

	/* Once they are solved. */
	double times;
	double falls; /* into the next */
	double jumps; /* to the target of the last instruction */
};

/* Of struct block, by address, with no samples. Padding that nothing leads to is in none. */
GArray *blocks_create(const GArray *flows);

/* The one that has a byte at @address, or NULL. */
struct block *blocks_find(const GArray *blocks, guint64 address);

/* Returns how often the routine was entered at its start. */
double blocks_solve(GArray *blocks);
