/* SPDX-License-Identifier: GPL-2.0 */
/* What a frame's code was written in, as far as its runtime, source file or mangled name tell. */
#pragma once

#include "lib/profile.h"

/*
 * For @line, which is @location's line or one of its callers: "python", "javascript", "java", "erlang", "jit", "rust",
 * "go", "c++", or else "native". The kernel and markers give "".
 */
const char *language_of(const Profile *profile, const struct location *location, guint32 line);
