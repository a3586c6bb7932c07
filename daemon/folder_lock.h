/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <glib.h>

/* Makes a folder if need be, and holds it against other daemons until the descriptor is closed. @flag names another. */
int folder_lock(const char *path, int mode, const char *flag, GError **error);
