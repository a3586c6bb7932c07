/* SPDX-License-Identifier: GPL-2.0 */
/* How to look at a series: what to sum, and by what. A view of zeros sums weights by function. */
#pragma once

#include "lib/profile.h"

/* Keys that stand for a frame's properties. Any other is a label's key. */
#define KEY_FUNCTION "function"
#define KEY_FILE     "file"
#define KEY_LINE     "line"
#define KEY_BINARY   "binary"
#define KEY_KIND     "kind"

/* Buckets of time are a label whose key is this and their width, as in "time(1m)". Reports keep them in order. */
#define KEY_TIME "time"

enum measure {
	MEASURE_WEIGHT,
	MEASURE_SAMPLES,
};

struct view {
	enum measure measure;
	gboolean lines;		 /* tell a function's source lines apart */
	const char *const *keys; /* NULL-terminated, or NULL for the function alone */
	gboolean short_names;	 /* of C++ functions, whose overloads and instances then count as one */
};

const char *const *view_keys(const struct view *view);
gboolean view_has_key(const struct view *view, const char *key);
gboolean view_key_is_label(const char *key);
gboolean view_key_is_time(const char *key);

/* The part of @amount that the view sums. */
guint64 view_value(const struct view *view, struct amount amount);

/* A value of that part for people to read, such as "1.25 s". */
char *view_describe(const struct view *view, const struct series *series, guint64 value);

char *amount_describe(guint64 value, const char *unit);
double amount_percent(guint64 part, guint64 whole);
void amount_add(struct amount *sum, struct amount amount);
