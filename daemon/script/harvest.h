/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A script's aggregations as batches. Whatever is added to a map is added to a copy too, which each batch empties. So
 * batches add up, whether or not the script clears its maps. For the script's thread.
 */
#pragma once

#include "daemon/script/plan.h"
#include "daemon/script/stacks.h"
#include "lib/script/interpreter.h"

#define LABEL_BUCKET	   "bucket" /* its lowest number; the highest, of the one below all others */
#define LABEL_BUCKET_RANGE "bucket.range"

typedef struct harvest Harvest;

/* Before any action has run. Events are called @name and the map's name. @service is a label, or NULL. */
Harvest *harvest_create(ScriptInterpreter *interpreter, Stacks *stacks, const char *name, const char *service);
void harvest_destroy(Harvest *harvest);

/* What was added and lost since the last call, with no names for its frames. @capture may be NULL. */
Profile *harvest_take(Harvest *harvest, const Plan *plan, Capture *capture);

/* After that, where maps are not printed at the end: frees the entries and stacks that the script cannot look at. */
void harvest_prune(Harvest *harvest);
