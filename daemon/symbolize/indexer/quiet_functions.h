/* SPDX-License-Identifier: GPL-2.0 */
/* Functions of the C and C++ libraries that throw nothing, call nothing of the program's, and return once. */
#pragma once

#include <glib.h>

/* A thread that is cancelled is unwound from where it waits. So with @may_cancel, those that wait are not quiet. */
gboolean function_is_quiet(const char *symbol, gboolean may_cancel);
