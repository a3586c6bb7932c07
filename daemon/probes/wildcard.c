// SPDX-License-Identifier: GPL-2.0
#include "daemon/probes/wildcard.h"

#include <string.h>

/* Only the last star is ever tried again, so the time is at most the product of the lengths. */
static gboolean match_line(const char *pattern, const char *text)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if (*pattern == '?' || (*pattern == *text && *pattern != '\n')) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++retry;
		} else {
			return FALSE;
		}
	}
	pattern += strspn(pattern, "*");
	return !*pattern || *pattern == '\n';
}

gboolean wildcard_match(const char *pattern, const char *text)
{
	while (!match_line(pattern, text)) {
		pattern = strchr(pattern, '\n');
		if (!pattern++)
			return FALSE;
	}
	return TRUE;
}

gboolean wildcard_is_plain(const char *pattern)
{
	return !strpbrk(pattern, "*?\n");
}
