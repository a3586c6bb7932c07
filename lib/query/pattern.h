/* SPDX-License-Identifier: GPL-2.0 */
/* A user's regular expression, tried on untrusted names within limits on its work. */
#pragma once

#include <glib.h>

/* On one name. */
#define PATTERN_MAX_STEPS    10000000
#define PATTERN_MAX_HEAP_KIB 16384

/* The CPU time that all the patterns of a budget may take, and what each name and each of its bytes adds to it. */
#define PATTERN_BUDGET_MS	   1000
#define PATTERN_BUDGET_US_PER_NAME 50
#define PATTERN_BUDGET_NS_PER_BYTE 200

typedef GRegex Pattern;

/* It begins as zeros. */
struct pattern_budget {
	gint64 overspent_ns;
	gboolean is_suspect; /* it overspent by the wall clock, so CPU time counts from then on */
};

Pattern *pattern_create(const char *text, GError **error);
void pattern_destroy(Pattern *pattern);

/* Whether it is found anywhere in @name, which is UTF-8. Past a limit, sets @error. */
gboolean pattern_find(const Pattern *pattern, const char *name, struct pattern_budget *budget, GError **error);
