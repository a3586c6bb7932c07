/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "lib/profile.h"

/* Names @profile from the binaries and debug files in @folders, and from this machine's kernel if it is the same. */
gboolean offline_name(Profile *profile, const char *const *folders, GError **error);
