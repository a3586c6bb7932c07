/* SPDX-License-Identifier: GPL-2.0 */
/* Reads many rings as one, in order of time, so that each sample meets the mappings of its own moment. */
#pragma once

#include <glib.h>

#define FEED_EMPTY G_MAXUINT64

/* One ring. */
struct feed {
	/* Delivers its records up to @limit_ns, and returns the time of the next or FEED_EMPTY. */
	guint64 (*drain)(struct feed *feed, guint64 limit_ns);
	guint64 next_ns;
};

/* Delivers the records of all @feeds up to @limit_ns, which is below FEED_EMPTY. It reorders the array. */
void feeds_drain(GPtrArray *feeds, guint64 limit_ns);
