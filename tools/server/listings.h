/* SPDX-License-Identifier: GPL-2.0 */
/* The route that gives one function's source and instructions, with their shares. */
#pragma once

#include "tools/server/reports.h"

#define LISTING_PARAMETERS SCOPE_PARAMETERS " function binary"

gboolean listings_serve(const Archive *archive, Request *request, GError **error);
