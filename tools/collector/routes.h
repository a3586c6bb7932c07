/* SPDX-License-Identifier: GPL-2.0 */
/* The routes that the collector has beside the viewer's. */
#pragma once

#include "tools/collector/collector.h"
#include "tools/server/route.h"

struct route_group routes_of(Collector *collector);
