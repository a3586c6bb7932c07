/* SPDX-License-Identifier: GPL-2.0 */
/* Observations that wait for something, in groups by a key, within limits of time and memory. */
#pragma once

#include "daemon/observation.h"

typedef struct parking Parking;

struct parking_key {
	guint64 owner, id;
};

/* Gets a group, of Observation, that cannot wait any longer. */
typedef void (*parking_overflow)(void *data, const GPtrArray *group);

Parking *parking_create(guint64 patience_ns, parking_overflow overflow, void *data);
void parking_destroy(Parking *parking);

/* Keeps a copy. */
void parking_add(Parking *parking, struct parking_key key, const Observation *observation);

/* The group, in the order in which it came, or NULL. */
GPtrArray *parking_take(Parking *parking, struct parking_key key);

/* Gives up the groups that have waited too long by @now_ns, which is all of them by G_MAXUINT64. */
void parking_expire(Parking *parking, guint64 now_ns);
