/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the config's schedules, targets and triggers going, from the main loop. */
#pragma once

#include "daemon/policy/gauge.h"
#include "daemon/policy/schedule.h"

typedef struct fleet_link FleetLink;

typedef struct orchestrator {
	Runs *runs; /* which has the config */
	Tuner *tuner;
	FleetLink *link;
	GPtrArray *schedules;
	GHashTable *gauges; /* by the trigger's name */
	guint64 started_ns, ticked_ns, gauged_ns;
	guint timer;
	GMainLoop *loop;
	GError *error;	    /* the command line's run has failed, which has ended the loop */
	char *config_error; /* of the last reload, or NULL */
} Orchestrator;

/* Nothing runs before @loop does. */
Orchestrator *orchestrator_create(Config *config, GMainLoop *loop, GError **error);

/* Runs that it leaves as they are go on without a gap. */
void orchestrator_configure(Orchestrator *orchestrator, Config *config);

/* After the tuner has been given a plan. */
void orchestrator_wake(Orchestrator *orchestrator);

/* Returns when every run has finished. */
void orchestrator_close(Orchestrator *orchestrator);
void orchestrator_destroy(Orchestrator *orchestrator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Orchestrator, orchestrator_destroy)
