/* SPDX-License-Identifier: GPL-2.0 */
/* Watches what one trigger is about, and says when it fires. */
#pragma once

#include "daemon/policy/census.h"
#include "daemon/policy/config.h"

#define GAUGE_INTERVAL_NS NS_PER_SECOND

typedef struct gauge {
	GHashTable *totals; /* at the last reading, by where each was read; NULL before the first */
	guint64 read_ns;
	double value;		/* in the unit of the threshold */
	guint64 above_since_ns; /* or 0 */
	guint64 quiet_until_ns;
	guint64 firings;
	const char *problem; /* why there is no value, or NULL */
} Gauge;

Gauge *gauge_create(void);
void gauge_destroy(Gauge *gauge);

/* Takes a reading, and returns gauge_fires(). */
gboolean gauge_read(Gauge *gauge, const struct trigger *trigger, Census *census, guint64 now_ns);

/* The decision alone, for a value that has held since the last reading. */
gboolean gauge_fires(Gauge *gauge, const struct trigger *trigger, double value, guint64 now_ns);
