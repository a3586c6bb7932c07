/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From rings to batches. kstrobed, `kstrobe record` and `kstrobe top` all run this.
 *
 * The drain thread owns the capture, the process table and the open window, and never waits for a file or a sink. It
 * queues each closed window for the batch thread, which names it and calls the sinks. If that falls behind, windows
 * are dropped, and counted in the next one.
 */
#pragma once

#include "daemon/capture/capture.h"
#include "daemon/knowledge.h"
#include "daemon/profilers/probing.h"
#include "daemon/sinks/sink.h"

struct pipeline_options {
	struct capture_options capture;
	struct probe_targets targets;
	guint64 window_ns;
	gboolean raw; /* no names */
	gboolean label_cpus;
	gboolean keeps_times;
	gboolean has_requests;
	gboolean no_attach;   /* JVMs are not asked for their maps */
	Knowledge *knowledge; /* it must outlast the pipeline; with NULL, that has its own */
};

/* Since the start, over all events. */
struct pipeline_totals {
	guint64 duration_ns;
	guint64 samples;
	guint64 lost;
	guint64 throttled;
	guint64 cost_ns; /* in the module */
	guint64 batches;
};

typedef struct pipeline Pipeline;

/* Starts sampling. Samples wait in the rings until pipeline_run(). */
Pipeline *pipeline_create(const struct pipeline_options *options, GError **error);

/* Starts the threads. The sinks, in an array that ends with NULL, must last until pipeline_finish(). */
void pipeline_run(Pipeline *pipeline, struct sink *const *sinks);

/* The same, but each batch is handed over before it has names. The knowledge has them, or soon will. */
typedef void (*batch_taker)(void *data, Profile *batch);
void pipeline_run_unnamed(Pipeline *pipeline, batch_taker take, void *data);

/* Stops sampling, and returns when the sinks have had all that was taken. */
void pipeline_finish(Pipeline *pipeline);

/* Finishes first, if need be. */
void pipeline_destroy(Pipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, pipeline_destroy)

/* Such as "cycles at 99 Hz through the module". */
const char *pipeline_describe(const Pipeline *pipeline);

/* For any thread. At most a second old. */
struct pipeline_totals pipeline_totals(Pipeline *pipeline);
