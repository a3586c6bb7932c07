/* SPDX-License-Identifier: GPL-2.0 */
/* What shares are measured against. Against the whole, one function that gets faster would make all others slower. */
#pragma once

#include "lib/diff/diff.h"

/* Marks the rows whose self has moved against the others, at most half of them, and returns the sum of the rest. */
struct tally diff_find_baseline(Diff *diff);
