/* SPDX-License-Identifier: GPL-2.0 */
/* All runs that wait or go on, however they were started: the one queue at work. For the main thread. */
#pragma once

#include "daemon/policy/cost.h"
#include "daemon/policy/outlets.h"

typedef struct runs {
	Config *config;
	Outlets *outlets;
	GPtrArray *all; /* in the order in which they came; a run begins with its ticket */
	guint counters;
	struct cost_guard guard;
	struct pipeline_totals past; /* of those that have stopped */
	guint64 refused, forced, shed;
	gboolean is_closing;
	news_handler handler;
	void *handler_data;
} Runs;

/* @handler hears of every run, before the run's own listener does. */
Runs *runs_create(Config *config, news_handler handler, void *data, GError **error);
void runs_configure(Runs *runs, Config *config);

/* Stops all, refuses new ones, and runs the main loop until the last has finished. */
void runs_close(Runs *runs);
void runs_destroy(Runs *runs);

/* Returns the run, which waits until the next runs_plan(), or NULL if it is refused. */
Run *runs_submit(Runs *runs, const struct order *order, GError **error);

/* Whether it waits or goes on. @why is a constant, or NULL. */
void runs_cancel(Runs *runs, Run *run, const char *why);

/* Starts and stops what the queue says. */
void runs_plan(Runs *runs);

/* Under overload it stops the least important run. Returns when it must be called again. */
guint64 runs_guard(Runs *runs, guint64 now_ns);

struct cost runs_cost(Runs *runs);
guint64 runs_counters(const Runs *runs);
