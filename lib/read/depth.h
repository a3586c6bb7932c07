/* SPDX-License-Identifier: GPL-2.0 */
/* Stacks share their callers in a batch, so a small one can stand for much work for whatever walks each stack. */
#pragma once

#include "lib/profile.h"

/* The functions that are inlined at one address count as one frame. */
#define READ_MAX_DEPTH 65536

/* Returns @profile, or destroys it and fails if a stack is deeper. NULL is passed on. */
Profile *refuse_deep_stacks(Profile *profile, GError **error);
