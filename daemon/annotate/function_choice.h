/* SPDX-License-Identifier: GPL-2.0 */
/* Which function a typed name means. */
#pragma once

#include "lib/profile.h"

/* Whether @typed ends in a kernel frame's mark, and so means the kernel's function alone. */
gboolean function_is_marked(const char *typed);

/* The full names that @typed fits best, sorted. They are @profile's. */
GPtrArray *function_candidates(const Profile *profile, const char *typed);

/*
 * The full name of the one function of @profile that @typed is the name, symbol or short name of, or else the last
 * part of. A name that fits several is a usage error, and one that fits none is a failure.
 */
char *function_choose(const Profile *profile, const char *typed, GError **error);
