/* SPDX-License-Identifier: GPL-2.0 */
/* Samples from the module or from perf, in order of time, with a process table kept in step. For one thread at a time.
 */
#pragma once

#include "daemon/capture/event.h"
#include "daemon/capture/programs.h"
#include "daemon/capture/sample.h"
#include "daemon/labels/cgroups.h"
#include "daemon/maps/processes.h"
#include "daemon/probes/probe.h"

#define SOURCE_MODULE "module"
#define SOURCE_PERF   "perf"

struct capture_options {
	const char *source; /* NULL: the module or, where there is none, perf */
	GArray *events; /* of struct event; at least one. Those of probes come last, and the first has their losses. */
	GPtrArray *probes; /* of Probe, each naming an event of probes as its source; or NULL. The capture holds it. */

	/* Unless an event has a period of its own, the first of these that is set counts.
	 * The default is for time and PMU events; others are all taken. */
	guint64 period;
	guint32 frequency_hz;
	guint32 default_frequency_hz;
	guint32 default_wait_frequency_hz; /* 0: the same */

	GArray *pids;	     /* of pid_t, with their descendants */
	gboolean await_exec; /* the one pid is our own child, which has yet to exec */
	GStrv cgroups;	     /* folders of the cgroup2 file system, or NULL */
	gboolean idle;	     /* the timer samples idle CPUs too */

	const char *needs_module;   /* what does, besides events; or NULL */
	gboolean copy_stacks;	    /* for the unwinder */
	gboolean ignores_processes; /* the table stays empty, and there are no cgroups or changes to ask for */

	/* Zero for the defaults. */
	guint32 user_frames;
	guint32 ring_bytes;
	guint32 budget_ppm;
};

/* The sample is whole and its counts fit its size. It is valid during the call. */
typedef void (*sample_handler)(void *data, const struct kstrobe_sample *sample, guint cpu);

struct capture_handlers {
	sample_handler sample;
	/* For the module's other records, which are whole but unchecked. */
	void (*record)(void *data, const struct kstrobe_record *record);
	void *data;
};

/* The size of each CPU's ring in the module. */
guint32 capture_ring_bytes(const struct capture_options *options);

/* The folder that one of the options' cgroups stands for. */
char *capture_cgroup_folder(const char *path);

typedef struct capture Capture;

/* Sampling has begun when this returns. */
Capture *capture_start(const struct capture_options *options, Processes *processes, struct capture_handlers handlers,
		       GError **error);
void capture_destroy(Capture *capture);

/* Neither changes after the start. A sample's source is an index into the events, whose rates are filled in. */
const char *capture_source(const Capture *capture);
const GArray *capture_events(const Capture *capture);

/* NULL unless the source is the module. */
Programs *capture_programs(const Capture *capture);

/* Kept up to date as the process table is. It lasts as long as the capture. */
Cgroups *capture_cgroups(const Capture *capture);

/* Sleeps until a ring wants draining or @timeout_ms have passed. Returns FALSE if @stop_fd is readable. */
gboolean capture_wait(Capture *capture, int timeout_ms, int stop_fd);

/* Delivers all that happened until now, and returns that time. */
guint64 capture_drain(Capture *capture);

/* The same, with what has not led to a sample yet: counts, and waits that are still open. */
guint64 capture_flush(Capture *capture);

/* The same, and no sample is taken after it. */
guint64 capture_finish(Capture *capture);

/* Totals since the start. */
void capture_stats(Capture *capture, guint event, struct kstrobe_stats *stats);

/* The probe that a sample is a hit of, or NULL. */
const Probe *capture_find_probe(const Capture *capture, const struct kstrobe_sample *sample);

/* Totals since the start. They are zeros for a probe that was left out. */
void capture_probe_stats(Capture *capture, const Probe *probe, struct kstrobe_probe_stats *stats);

/* FALSE if changes to processes may have been missed since the last call. */
gboolean capture_saw_all_changes(Capture *capture);

/* The name of a KSTROBE_LOSS_ value. */
const char *capture_loss_name(guint cause);
