/* SPDX-License-Identifier: GPL-2.0 */
/* The viewer's page, and the routes that it reads an archive through. */
#pragma once

#include "tools/server/archive.h"
#include "tools/server/route.h"

struct route_group viewer_routes(const Archive *archive);
