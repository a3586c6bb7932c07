/* SPDX-License-Identifier: GPL-2.0 */
/* Code without a name is known by its offset, which means nothing in another build. */
#pragma once

#include "lib/diff/diff.h"

/* Where the profiles have several builds under one file name, their unnamed code becomes the function "NAME+?". */
void diff_join_unnamed(Profile *const profiles[DIFF_SIDES]);
