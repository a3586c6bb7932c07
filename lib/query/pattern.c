// SPDX-License-Identifier: GPL-2.0
#include "lib/query/pattern.h"

#include <string.h>
#include <time.h>

#include "lib/error.h"

/* GLib has no call that sets PCRE2's limits, but a pattern may begin with them. */
#define LIMITS "(*LIMIT_MATCH=" G_STRINGIFY(PATTERN_MAX_STEPS) ")(*LIMIT_HEAP=" G_STRINGIFY(PATTERN_MAX_HEAP_KIB) ")"

#define SUSPECT_NS 1000000

#define WAY_OUT "simplify it, above all where a repeat is inside another"

/*
 * PCRE2 counts steps afresh at each place where it begins a match. So there is one such place, and the search is part
 * of the pattern. In a group, the user's text cannot set limits of its own.
 */
static Pattern *compile_limited(const GRegex *alone)
{
	const char *search = g_regex_get_compile_flags(alone) & G_REGEX_ANCHORED ? "" : ".*?";
	g_autofree char *text = g_strconcat(LIMITS, search, "(?:", g_regex_get_pattern(alone), "\\E)", NULL);

	return g_regex_new(text, G_REGEX_DOTALL | G_REGEX_ANCHORED, 0, NULL);
}

Pattern *pattern_create(const char *text, GError **error)
{
	g_autoptr(GError) fault = NULL;
	g_autoptr(GRegex) alone = g_regex_new(text, G_REGEX_DOTALL, 0, &fault);
	Pattern *pattern = alone ? compile_limited(alone) : NULL;

	if (fault)
		error_usage(error, "%s; write \\ before a sign that stands for itself, and .* for any text",
			    fault->message);
	else if (!pattern)
		error_usage(error, "a regular expression cannot begin with a setting in (*...), or end in a comment; "
				   "leave it out");
	return pattern;
}

void pattern_destroy(Pattern *pattern)
{
	g_regex_unref(pattern);
}

/* CPU time takes a system call to read, which is more than most matches take. */
static gint64 time_ns(const struct pattern_budget *budget)
{
	struct timespec now;

	clock_gettime(budget->is_suspect ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
	return now.tv_sec * G_GINT64_CONSTANT(1000000000) + now.tv_nsec;
}

gboolean pattern_find(const Pattern *pattern, const char *name, struct pattern_budget *budget, GError **error)
{
	g_autoptr(GError) fault = NULL;
	gint64 start_ns = time_ns(budget);
	gboolean found = g_regex_match_full(pattern, name, -1, 0, 0, NULL, &fault);

	budget->overspent_ns += time_ns(budget) - start_ns - PATTERN_BUDGET_US_PER_NAME * 1000 -
				PATTERN_BUDGET_NS_PER_BYTE * (gint64)strlen(name);
	if (!budget->is_suspect && budget->overspent_ns > SUSPECT_NS)
		*budget = (struct pattern_budget){ .is_suspect = TRUE };
	if (fault)
		return error_usage(
			error, "this regular expression passes the limit of %d steps or %d MiB on '%.60s'; " WAY_OUT,
			PATTERN_MAX_STEPS, PATTERN_MAX_HEAP_KIB >> 10, name);
	if (budget->overspent_ns > PATTERN_BUDGET_MS * G_GINT64_CONSTANT(1000000))
		return error_usage(error, "this regular expression is slow enough to pass the limit of %d ms; " WAY_OUT,
				   PATTERN_BUDGET_MS);
	return found;
}
