/* SPDX-License-Identifier: GPL-2.0 */
/* Runs that the viewer asks of this host's daemon, as a fleet of one. Their samples are read from the spool. */
#pragma once

#include "tools/server/run_routes.h"

typedef struct local_runs LocalRuns;

/* @socket must outlast them. */
LocalRuns *local_runs_create(const char *socket);
const Runner *local_runs_runner(const LocalRuns *runs);

/* Ends those that are going on. The spool keeps what they have taken. */
void local_runs_destroy(LocalRuns *runs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LocalRuns, local_runs_destroy)
