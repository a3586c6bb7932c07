/* SPDX-License-Identifier: GPL-2.0 */
/* The routes that start, follow and end runs on request. */
#pragma once

#include "kstrobe/v1/fleet.pb-c.h"
#include "lib/protobuf.h"
#include "tools/server/route.h"

/* Who has the runs made. Its functions are called from many threads at once, and give copies in @pool. */
typedef struct runner {
	void *owner;

	/* It gives @errand its id. */
	gboolean (*start)(void *owner, Kstrobe__V1__Errand *errand, guint hosts, MessagePool *pool, GError **error);
	gboolean (*cancel)(void *owner, const char *id, GError **error);
	Kstrobe__V1__FleetRun *(*find)(void *owner, const char *id, MessagePool *pool, GError **error);
	/* Those that were started since then, the oldest first. */
	GPtrArray *(*list)(void *owner, gint64 since_ms, MessagePool *pool, GError **error);
} Runner;

struct route_group run_routes(const Runner *runner);
