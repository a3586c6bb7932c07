/* SPDX-License-Identifier: GPL-2.0 */
/* In a pattern, * is any text, ? any byte, and each line an alternative. Brackets are plain, for C++. */
#pragma once

#include <glib.h>

gboolean wildcard_match(const char *pattern, const char *text);
gboolean wildcard_is_plain(const char *pattern);
