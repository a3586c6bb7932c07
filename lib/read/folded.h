/* SPDX-License-Identifier: GPL-2.0 */
/* Folded stacks: on each line a thread's name and frames from the root, joined by ";", then a space and a number. */
#pragma once

#include "lib/profile.h"
#include "lib/read/input.h"

#define FOLDED_MAX_LINE_BYTES (16U << 20)

/* Fails at the first line that is neither blank nor a stack. */
Profile *read_folded(Input *input, GError **error);
