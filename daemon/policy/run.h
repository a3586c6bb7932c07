/* SPDX-License-Identifier: GPL-2.0 */
/* One profiler at work for the daemon, from its ticket to its last batch. Its pipeline has a thread of its own. */
#pragma once

#include "daemon/policy/arrears.h"
#include "daemon/policy/attribution.h"
#include "daemon/policy/census.h"
#include "daemon/policy/queue.h"

/* What to run. run_create() copies what it needs. */
struct order {
	const char *name, *started_by;
	const struct service *service; /* or NULL */
	char *const *flags;
	guint64 period;	     /* in place of the flags' rate, or 0 */
	guint64 duration_ns; /* 0: until it is stopped */
	guint64 every_ns;    /* with the claim, or 0 if it stands for its own time */
	struct claim claim;
	guint64 priority;
	gboolean is_forced;
};

/* In this order. A run that never began has only the last. */
enum run_event {
	RUN_WAITS,    /* for a new reason */
	RUN_BEGUN,    /* not if it failed to */
	RUN_BATCH,    /* any number, also after the next */
	RUN_STOPPED,  /* it needs nothing any more */
	RUN_FINISHED, /* the run is freed after this */
};

typedef struct run Run;

/* They are called on the run's threads. */
struct run_handlers {
	void (*take)(void *data, Run *run, Profile *batch);
	void (*tell)(void *data, Run *run, enum run_event event);
	void *data;
};

struct run {
	struct ticket ticket; /* the main thread's, as are the next four */
	const char *told_why;
	guint64 batch_samples;
	void (*listener)(void *data, Run *run, enum run_event event, GBytes *encoded);
	void *listener_data;

	/* These never change. */
	struct provenance provenance;
	SamplingFlags flags;
	struct script_text *script; /* which runs in place of a pipeline, or NULL */
	guint64 duration_ns;
	struct claim claim;
	struct run_handlers handlers;
	GThread *thread;

	struct progress progress; /* the batch thread's, until RUN_STOPPED */

	GMutex lock; /* guards the rest */
	GCond stopped;
	gboolean must_stop;
	Pipeline *pipeline;
	struct pipeline_totals totals; /* once there is no pipeline */
	char *description;	       /* set before RUN_BEGUN */
	GError *error;		       /* set before RUN_STOPPED */
};

/* Fails if the flags are wrong, or the service is nowhere. @counters is how many the PMU has. */
Run *run_create(const struct order *order, const Config *config, guint counters, GError **error);
void run_destroy(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_destroy)

/* What the budgets allow all runs together, before the daemon's own memory is taken off. */
struct needs run_most_needs(const Config *config, guint counters);

/* Both return at once. */
void run_start(Run *run, Knowledge *knowledge, struct run_handlers handlers);
void run_stop(Run *run);

/* For the handler that takes the run's batches: does attribution_apply(), and counts the batch's time. */
void run_attribute(Run *run, const Config *config, Profile *batch);

struct pipeline_totals run_totals(Run *run);

/* The cgroups that a run of @service would follow now. NULL if it would take the whole host, and pick its samples. */
GStrv run_cgroups_for(const struct service *service, Census *census);
