/* SPDX-License-Identifier: GPL-2.0 */
/* The forms in which `kstrobe count` prints an interval, on stdout. */
#pragma once

#include "tools/cli/count_table.h"

#define COUNT_FORMATS "text|csv|json"

struct count_format {
	const char *name;
	/* @offset_ns is when the interval began, counted from the first one's start. */
	void (*print)(const CountTable *table, guint64 offset_ns);
	gboolean is_for_programs;
};

/* By name, in any letter case, or NULL. */
const struct count_format *count_format_find(const char *name);
