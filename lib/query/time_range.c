// SPDX-License-Identifier: GPL-2.0
#include "lib/query/time_range.h"

#include "lib/error.h"
#include "lib/quantity.h"
#include "lib/query/value.h"

gboolean time_range_parse_moment(const char *name, const char *text, gint64 *unix_ns, GError **error)
{
	gboolean is_offset;
	guint64 ago_ns;

	if (!value_parse_time(text, unix_ns, &is_offset) || is_offset) {
		if (!quantity_parse_duration(name, text, &ago_ns, NULL))
			return error_usage(error,
					   "%s takes a time ago such as 10m, up to 36 years, a date such as "
					   "2025-03-01 14:30, or seconds since 1970 such as @1740839400, not '%s'",
					   name, text);
		*unix_ns = g_get_real_time() * 1000 - (gint64)ago_ns;
	}
	*unix_ns = MAX(*unix_ns, TIME_RANGE_EARLIEST_NS);
	return TRUE;
}

gboolean time_range_parse(const char *prefix, const char *since, const char *until, struct time_range *range,
			  GError **error)
{
	g_autofree char *first = g_strconcat(prefix, "since", NULL), *last = g_strconcat(prefix, "until", NULL);

	range->until_unix_ns = G_MAXINT64;
	if ((until && !time_range_parse_moment(last, until, &range->until_unix_ns, error)) ||
	    !time_range_parse_moment(first, since ?: DEFAULT_SINCE, &range->since_unix_ns, error))
		return FALSE;
	return range->since_unix_ns < range->until_unix_ns ||
	       error_usage(error, "%s must be later than %s, which is %s; a duration counts back from now", last, first,
			   since ?: DEFAULT_SINCE);
}
