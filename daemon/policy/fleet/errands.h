/* SPDX-License-Identifier: GPL-2.0 */
/* The runs that a collector has asked for, and how far each is. For the main thread. */
#pragma once

#include "daemon/policy/runs.h"
#include "kstrobe/v1/fleet.pb-c.h"
#include "lib/protobuf.h"

typedef GPtrArray Errands;

Errands *errands_create(void);

/* Submits those that are new, and stops those that must. Returns whether there is news for the collector. */
gboolean errands_take(Errands *errands, const Kstrobe__V1__Orders *orders, Runs *runs);

/* Of any run. Returns the same. */
gboolean errands_note(Errands *errands, const struct news *news);

void errands_describe(const Errands *errands, Kstrobe__V1__Host *host, MessagePool *pool);
