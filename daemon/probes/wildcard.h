/* SPDX-License-Identifier: GPL-2.0 */
/* Patterns in which * is any text and ? any byte, and nothing else is special: C++ has brackets in its names. */
#pragma once

#include <glib.h>

gboolean wildcard_match(const char *pattern, const char *text);
gboolean wildcard_is_plain(const char *pattern);
