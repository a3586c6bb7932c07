// SPDX-License-Identifier: GPL-2.0
#include "daemon/observation.h"

#include <string.h>

#include "daemon/capture/runtime_frame.h"

/* Of the latencies in a distribution. */
#define DISTINCT_BELOW 1000

struct kept {
	Observation observation;
	struct process process;
	gsize bytes;
	struct kstrobe_sample sample[];
};

void observation_pass_reading(const Observation *observation, const struct reading *reading, struct observer next)
{
	Observation read = *observation;

	read.reading = reading;
	next.observe(next.data, &read);
}

guint64 latency_round(guint64 latency_ns)
{
	guint64 step = 1;

	while (latency_ns / step >= DISTINCT_BELOW)
		step *= 10;
	return latency_ns + (step - latency_ns % step) % step;
}

/* A waker has none of its own. */
static Observation *keep_one(const Observation *observation)
{
	const struct kstrobe_sample *sample = observation->sample;
	struct kept *kept = g_malloc(sizeof(*kept) + sample->record.size);
	RuntimeFrame *const *named = sample_runtime_frames(sample);

	kept->observation = *observation;
	kept->observation.reading = NULL;
	kept->bytes = sizeof(*kept) + sample->record.size;
	kept->observation.sample = memcpy(kept->sample, sample, sample->record.size);
	if (observation->process) {
		kept->process = *observation->process;
		kept->observation.process = &kept->process;
		if (kept->process.space) {
			kept->bytes += address_space_holding_bytes(kept->process.space);
			address_space_ref(kept->process.space);
		}
		image_ref(kept->process.image);
	}
	for (guint i = 0; named && i < sample->user_frames; i++)
		if (named[i])
			runtime_frame_ref(named[i]);
	return &kept->observation;
}

Observation *observation_keep(const Observation *observation)
{
	Observation *kept = keep_one(observation);

	kept->waker = observation->waker ? keep_one(observation->waker) : NULL;
	return kept;
}

static void free_one(Observation *kept)
{
	RuntimeFrame *const *named = sample_runtime_frames(kept->sample);

	for (guint i = 0; named && i < kept->sample->user_frames; i++)
		if (named[i])
			runtime_frame_unref(named[i]);
	if (kept->process) {
		if (kept->process->space)
			address_space_unref(kept->process->space);
		image_unref(kept->process->image);
	}
	g_free(kept);
}

void observation_free(Observation *kept)
{
	if (kept->waker)
		free_one((Observation *)kept->waker);
	free_one(kept);
}

gsize observation_bytes(const Observation *kept)
{
	return ((const struct kept *)kept)->bytes + (kept->waker ? ((const struct kept *)kept->waker)->bytes : 0);
}
