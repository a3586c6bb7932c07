/* SPDX-License-Identifier: GPL-2.0 */
/* The counts that branch records would have given, from plain samples and their stacks. */
#pragma once

#include "daemon/fdo/evidence.h"

/* Adds them to the evidence's counts. */
void estimate_counts(const Evidence *evidence);
