/* SPDX-License-Identifier: GPL-2.0 */
/* The profilers of one pipeline that work by probes. It hands each hit to its owner, and accounts for the probes. */
#pragma once

#include "daemon/profilers/probing.h"
#include "daemon/window.h"

typedef struct hits Hits;

/* Plans the probes of the events' profilers, which may take a while. There may be none. */
Hits *hits_create(const struct capture_options *options, const struct probe_targets *targets, Processes *processes,
		  GError **error);
void hits_destroy(Hits *hits);

/* For capture_options.probes, and then the capture that has them. */
GPtrArray *hits_probes(const Hits *hits);
void hits_start(Hits *hits, Capture *capture);

/* Before unwinding. FALSE if the sample is to go no further. */
gboolean hits_admit(Hits *hits, const struct kstrobe_sample *sample);

/* What is no hit is passed on as it is. */
void hits_observe(Hits *hits, const Observation *observation, struct observer next);

/* Has the profilers pass on what they owe to the open window. */
void hits_close_window(Hits *hits, guint64 now_ns, struct observer next);

/* The same for what they read from files. For the batch thread. */
void hits_complete_window(Hits *hits, Window *window);

/* Gives @window the hits that were missed and the probes that were lost, since the last call. */
void hits_note_losses(Hits *hits, Window *window);
