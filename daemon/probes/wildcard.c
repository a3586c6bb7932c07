// SPDX-License-Identifier: GPL-2.0
#include "daemon/probes/wildcard.h"

#include <string.h>

/* Only the last star is ever tried again, so the time is at most the product of the lengths. */
gboolean wildcard_match(const char *pattern, const char *text)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if (*pattern == '?' || *pattern == *text) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++retry;
		} else {
			return FALSE;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

gboolean wildcard_is_plain(const char *pattern)
{
	return !strpbrk(pattern, "*?");
}
