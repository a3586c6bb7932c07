/* SPDX-License-Identifier: GPL-2.0 */
/* An unwound sample on its way to a window, with what the profilers have learnt of it. For the drain thread alone. */
#pragma once

#include "daemon/capture/sample.h"
#include "daemon/maps/processes.h"

/* Branch records and spans come from no source of the capture's, and get these numbers. */
#define SOURCE_TAKEN	     KSTROBE_MAX_SOURCES
#define SOURCE_FALL_THROUGHS (KSTROBE_MAX_SOURCES + 1)
#define SOURCE_REQUESTS	     (KSTROBE_MAX_SOURCES + 2)
#define SOURCE_SPANS	     (KSTROBE_MAX_SOURCES + 3)
#define SOURCE_LIMIT	     (KSTROBE_MAX_SOURCES + 4)

enum request_state {
	REQUEST_NONE,
	REQUEST_ENDED,
	REQUEST_UNFINISHED, /* its latency is at least what is said */
};

#define READING_MAX_LABELS 8

/* What a profiler makes of a probe's hit or a branch record. It takes the place of the sample's own source and weight.
 */
struct reading {
	guint source;
	guint64 weight;
	guint64 samples;  /* how many things the weight is the sum of */
	const char *leaf; /* the name of one more frame, inside all others; or NULL */
	struct reading_label {
		const char *key;  /* NULL after the last */
		const char *text; /* NULL for a number */
		gint64 number;
	} labels[READING_MAX_LABELS];
};

typedef struct observation {
	const struct kstrobe_sample *sample;
	const struct process *process; /* NULL if there are no user frames; a span's has no space */
	guint cpu;
	const struct observation *waker; /* or NULL */
	enum request_state request;
	guint64 latency_ns;
	const struct reading *reading; /* or NULL; a kept copy has none */
} Observation;

/* The observation is valid during the call. */
struct observer {
	void (*observe)(void *data, const Observation *observation);
	void *data;
};

/* Gives @next the observation with @reading. */
void observation_pass_reading(const Observation *observation, const struct reading *reading, struct observer next);

/* To three digits, so that a distribution has few points. Upwards, so that "over 50 ms" means what it would without. */
guint64 latency_round(guint64 latency_ns);

/* A copy that holds all that it points at. */
Observation *observation_keep(const Observation *observation);
void observation_free(Observation *kept);
gsize observation_bytes(const Observation *kept);
