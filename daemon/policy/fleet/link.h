/* SPDX-License-Identifier: GPL-2.0 */
/* Polls the config's collector, if it has one, and acts on its config, plans and runs. For the main thread. */
#pragma once

#include "daemon/policy/orchestrator.h"
#include "kstrobe/v1/control.pb-c.h"
#include "lib/protobuf.h"

/* @own over @handout, or @own alone if that is NULL or does not go with it; a new reference. */
Config *fleet_link_combine(Config *own, GBytes *handout);

/* The same, with the handout that last ran before a restart. */
Config *fleet_link_restore(Config *own);

FleetLink *fleet_link_create(Orchestrator *orchestrator);
void fleet_link_destroy(FleetLink *link);

/* The orchestrator has a new config. */
void fleet_link_configure(FleetLink *link);
void fleet_link_note(FleetLink *link, const struct news *news);

/* Once every run has finished: tells the collector so, which takes at most two seconds. */
void fleet_link_close(FleetLink *link);

/* NULL without a collector. */
Kstrobe__V1__Fleet *fleet_link_describe(const FleetLink *link, MessagePool *pool);
