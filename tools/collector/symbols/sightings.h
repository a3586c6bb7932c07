/* SPDX-License-Identifier: GPL-2.0 */
/* Notes which binaries have been sampled. They wait in memory, so that no answer waits for a write. For any thread. */
#pragma once

#include "tools/collector/symbols/builds.h"

typedef struct sightings Sightings;

Sightings *sightings_create(Builds *builds, gint64 keep_ms);
void sightings_destroy(Sightings *sightings);

/* Does nothing if @build has a recent sighting of it, or too many wait. */
void sightings_add(Sightings *sightings, const Build *build, const struct identity *identity, const char *path);

/* Stores those that wait. */
gboolean sightings_write(Sightings *sightings, GError **error);
