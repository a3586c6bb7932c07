/* SPDX-License-Identifier: GPL-2.0 */
/* `kstrobe run --hosts`: a run on several hosts, through a collector. */
#pragma once

#include "lib/http.h"

struct fleet_run {
	const char *service, *duration; /* as typed; the first may be empty */
	char *const *flags;
	int hosts, priority;
	gboolean keeps_times;
};

/* Starts it, tells how it goes, and writes the sum to @path. SIGINT and SIGTERM cancel it. */
gboolean run_fleet(const struct http_peer *collector, const struct fleet_run *run, const char *path, GError **error);
