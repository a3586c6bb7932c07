/* SPDX-License-Identifier: GPL-2.0 */
/* Serves /metrics over HTTP, from the main loop. */
#pragma once

#include "daemon/policy/orchestrator.h"

typedef struct metrics_server MetricsServer;

/* @address is as the config has checked it. */
MetricsServer *metrics_server_create(const char *address, Orchestrator *orchestrator, GError **error);
void metrics_server_destroy(MetricsServer *server);
