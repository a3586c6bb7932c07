// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/upkeep.h"

#include "daemon/capture/clock.h"
#include "lib/error.h"
#include "tools/collector/chore.h"
#include "tools/collector/rollups.h"

#define PAUSE_NS (300 * NS_PER_SECOND)
/* By then nearly all of an hour's batches have come. */
#define SETTLING_MS (120 * MS_PER_SECOND)

static gint64 hour_of(gint64 time_ms)
{
	return MAX(time_ms - time_ms % MS_PER_HOUR, 0);
}

struct store_horizon upkeep_horizon(const Settings *settings)
{
	gint64 now_ms = store_now_ms();

	return (struct store_horizon){ hour_of(now_ms - (gint64)(settings->retention.raw_ns / NS_PER_MS)),
				       hour_of(now_ms - (gint64)(settings->retention.hourly_ns / NS_PER_MS)), now_ms };
}

/* No raw row is deleted unless its hour has been rolled up. An hour that fails holds up no other work. */
static gboolean keep_up(Collector *collector, GError **error)
{
	g_autoptr(Turn) turn = turnstile_enter(collector->upkeep);
	struct store_horizon horizon = upkeep_horizon(collector->settings);
	gint64 end_ms = MAX(hour_of(horizon.now_ms - SETTLING_MS), horizon.hourly_ms + MS_PER_HOUR);
	g_autoptr(GArray) hours = rollups_list_hours(collector->store, horizon.hourly_ms, end_ms, error);
	g_autoptr(GError) failure = NULL;

	for (guint i = 0; hours && i < hours->len; i++) {
		const struct hour *hour = &g_array_index(hours, struct hour, i);
		g_autoptr(GError) fault = NULL;

		if (hour->state != HOUR_RAW)
			continue;
		if (!rollups_make(collector->store, hour, &fault) && !failure)
			failure = g_steal_pointer(&fault);
		horizon.raw_ms = MIN(horizon.raw_ms, hour->start_ms);
	}
	return hours && collector->store->expire(collector->store, horizon, error) &&
	       (!failure || error_failed(error, "an hour cannot be rolled up, so raw samples stay from then on: %s",
					 failure->message));
}

void upkeep_start(Collector *collector)
{
	chore_start(collector, "rolling up and deleting old samples", PAUSE_NS, keep_up);
}

/* The second round deletes what the first has rolled up. */
gboolean upkeep_serve(Collector *collector, Request *request G_GNUC_UNUSED, GError **error)
{
	for (int round = 0; round < 2; round++)
		if (!keep_up(collector, error))
			return FALSE;
	return TRUE;
}
