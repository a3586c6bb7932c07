/* SPDX-License-Identifier: GPL-2.0 */
/* A profiler that works by probes. It is one of these, and a row in profiler.c. After plan(), it is the drain's. */
#pragma once

#include "daemon/capture/capture.h"
#include "daemon/observation.h"
#include "daemon/probes/finder.h"
#include "daemon/window.h"

/* What is being profiled. */
struct probe_targets {
	GStrv functions;     /* the patterns of --function, or NULL */
	const char *command; /* what our own child is about to run, as it was typed; or NULL */
};

struct probe_plan {
	const struct capture_options *capture;
	const struct probe_targets *targets;
	SiteFinder *finder;
	Processes *processes; /* the drain's, and empty as yet */
	guint source;	      /* of its first series; the others follow */
	GPtrArray *probes;    /* add to it, each with one of those sources */
};

struct probing {
	/* Each gets a source, with or without probes. One whose weights are hits has its event as its unit. */
	struct {
		const char *event, *unit;
	} series[4];
	gboolean takes_functions; /* it needs --function */

	/* Returns the state, or NULL with an error. */
	void *(*plan)(const struct probe_plan *plan, GError **error);
	void (*destroy)(void *state);

	/* Optional. Sees each hit in order of time, before it is unwound. FALSE drops it. */
	gboolean (*arrive)(void *state, const Probe *probe, const struct kstrobe_sample *sample);
	/*
	 * Gets each hit with its stack, maybe after later ones. It passes on copies of the observation, or of one that
	 * it has kept, each with a reading.
	 */
	void (*observe)(void *state, const Probe *probe, const Observation *observation, struct observer next);
	/* Optional. Before each window closes. */
	void (*close_window)(void *state, guint64 now_ns, struct observer next);
	/* Optional. The one call on the batch thread, and so it may read files. Before the window becomes a profile. */
	void (*complete_window)(void *state, Window *window);
};
