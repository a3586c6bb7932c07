/* SPDX-License-Identifier: GPL-2.0 */
/* The routes of a fleet's hosts, targets and queue, answered from the status of this host's daemon. */
#pragma once

#include "tools/server/route.h"

/* @socket must outlast them. */
struct route_group local_host_routes(const char *socket);
