// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/wakeups.h"

#include "daemon/capture/clock.h"
#include "daemon/maps/file_finder.h"
#include "daemon/profilers/parking.h"

#define PATIENCE_NS ((FILE_FINDER_DEADLINE_S + 1) * NS_PER_SECOND)

struct wakeups {
	struct observer next;
	Parking *halves;
};

static const struct kstrobe_waker *waker_section(const Observation *observation)
{
	return sample_section(observation->sample, KSTROBE_SECTION_WAKER, sizeof(struct kstrobe_waker));
}

static void pass_on_alone(void *data, const GPtrArray *group)
{
	const Wakeups *wakeups = data;

	if (!waker_section(group->pdata[0]))
		wakeups->next.observe(wakeups->next.data, group->pdata[0]);
}

Wakeups *wakeups_create(struct observer next)
{
	Wakeups *wakeups = g_new(Wakeups, 1);

	*wakeups = (Wakeups){ next, parking_create(PATIENCE_NS, pass_on_alone, wakeups) };
	return wakeups;
}

void wakeups_destroy(Wakeups *wakeups)
{
	parking_destroy(wakeups->halves);
	g_free(wakeups);
}

void wakeups_observe(Wakeups *wakeups, const Observation *observation)
{
	const struct kstrobe_wait *wait = sample_section(observation->sample, KSTROBE_SECTION_WAIT, sizeof(*wait));
	const struct kstrobe_waker *waker = wait ? NULL : waker_section(observation);
	struct parking_key key = { .owner = observation->sample->record.source };
	g_autoptr(GPtrArray) other = NULL;
	Observation joined;

	if (!waker && !(wait && wait->wakeup_id)) {
		wakeups->next.observe(wakeups->next.data, observation);
		return;
	}

	key.id = waker ? waker->wakeup_id : wait->wakeup_id;
	other = parking_take(wakeups->halves, key);
	if (!other) {
		parking_add(wakeups->halves, key, observation);
		return;
	}
	joined = waker ? *(Observation *)other->pdata[0] : *observation;
	joined.waker = waker ? observation : other->pdata[0];
	wakeups->next.observe(wakeups->next.data, &joined);
}

void wakeups_tick(Wakeups *wakeups, guint64 now_ns)
{
	parking_expire(wakeups->halves, now_ns);
}
