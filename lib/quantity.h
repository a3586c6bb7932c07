/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers with units, as people type them. Where there is a @flag, a failure is a usage error that names it. */
#pragma once

#include <glib.h>

/* "1.5s", "200ms", "2m", "1h", or seconds with no unit. More than zero. */
gboolean quantity_parse_duration(const char *flag, const char *text, guint64 *ns, GError **error);

/* The reverse, exactly, in the largest unit that allows it: "15m", "90s". */
char *quantity_describe_duration(guint64 ns);

/* "99", "10k", "1M", "2G", in powers of 1,000. From 1 to @max. */
gboolean quantity_parse_count(const char *flag, const char *text, guint64 max, guint64 *count, GError **error);

/* "512k", "64M", "1GiB", in powers of 1,024. From @min to @max. */
gboolean quantity_parse_bytes(const char *flag, const char *text, guint64 min, guint64 max, guint64 *bytes,
			      GError **error);

/*
 * A whole number, to its last digit: "-12", "0x1f", or with any unit above, in nanoseconds or bytes. Here "k", "M" and
 * "G" are powers of 1,000, "m" is minutes, and a number with no unit is itself.
 */
gboolean quantity_parse_exact(const char *text, gint64 *number);

/* Whether @text ends in a unit of time. */
gboolean quantity_is_duration(const char *text);

/* "5%" or "5", as millionths. From 1 to @max_ppm. */
gboolean quantity_parse_percent(const char *flag, const char *text, guint64 max_ppm, guint64 *ppm, GError **error);
