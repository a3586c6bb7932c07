/* SPDX-License-Identifier: GPL-2.0 */
/* The times that --since and --until take. */
#pragma once

#include <glib.h>

#define DEFAULT_SINCE "10m"

/* What "@0" gives, since 0 stands for no time. */
#define TIME_RANGE_EARLIEST_NS 1

struct time_range {
	gint64 since_unix_ns, until_unix_ns; /* the second is G_MAXINT64 if there is no end */
};

/* Each is a duration back from now, a date, or @ and seconds since 1970; or NULL. @prefix is "--" for flags. */
gboolean time_range_parse(const char *prefix, const char *since, const char *until, struct time_range *range,
			  GError **error);

/* One of them, which messages call @name. */
gboolean time_range_parse_moment(const char *name, const char *text, gint64 *unix_ns, GError **error);
