/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The profiler `lbr`. Each branch record of a sample but the oldest becomes two observations: the branch, under
 * SOURCE_TAKEN, and the run of instructions that led to it, under SOURCE_FALL_THROUGHS. Their stacks are the callers of
 * that moment, and then the two ends. They share the sample's weight equally.
 */
#pragma once

#include "daemon/observation.h"

/* Of the callers in those stacks. Deeper ones tell a compiler nothing, and make batches larger. */
#define BRANCHES_MAX_CALLERS 32

/* For a sample with a KSTROBE_SECTION_BRANCHES. @next also gets the sample itself, without that section. */
void branches_observe(const Observation *observation, struct observer next);
