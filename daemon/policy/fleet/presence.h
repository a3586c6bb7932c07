/* SPDX-License-Identifier: GPL-2.0 */
/* Which services this host has: those of the config that are there now, and those that samples have lately shown. */
#pragma once

#include "daemon/policy/config.h"

/* Of each of the two kinds. */
#define PRESENCE_MAX_SERVICES 256

/* Both are for any thread. The first reads /proc and the cgroups. */
GStrv presence_list_configured(const Config *config);
GStrv presence_list_shown(const Profile *batch);

/* It has no lock. */
typedef GHashTable Sightings;

Sightings *sightings_create(void);
void sightings_add(Sightings *sightings, char *const *services, guint64 now_ns);

/* Forgets those that are old, and lists the rest. */
GStrv sightings_list(Sightings *sightings, guint64 now_ns);
