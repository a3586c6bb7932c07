// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/heap/series.h"

#include "lib/profile.h"

static void tell(const struct heap_outlet *outlet, const Observation *observation, guint series,
		 struct heap_tally tally)
{
	struct reading reading = { .source = outlet->source + series, .weight = tally.bytes, .samples = tally.samples };

	if (series == HEAP_IN_USE)
		reading.labels[0] = (struct reading_label){ LABEL_SNAPSHOT, NULL, outlet->snapshot };
	observation_pass_reading(observation, &reading, outlet->next);

	reading.source++;
	reading.weight = tally.objects;
	observation_pass_reading(observation, &reading, outlet->next);
}

void heap_tell_allocated(const struct heap_outlet *outlet, const Observation *observation, struct heap_tally tally)
{
	tell(outlet, observation, HEAP_ALLOCATED, tally);
}

void heap_tell_in_use(const struct heap_outlet *outlet, const Observation *observation, struct heap_tally tally)
{
	tell(outlet, observation, HEAP_IN_USE, tally);
}

void heap_tell_empty(const struct heap_outlet *outlet, const Observation *observation)
{
	tell(outlet, observation, HEAP_IN_USE, (struct heap_tally){ .samples = 1 });
}
