/* SPDX-License-Identifier: GPL-2.0 */
/* The routes that take profiles. A request is refused whole, and is acknowledged once all of it is stored. */
#pragma once

#include "tools/collector/routes.h"

#define INGEST_MAX_BODY_BYTES (16U << 20)

gboolean ingest_serve_batches(Collector *collector, Request *request, GError **error);
gboolean ingest_serve_pprof(Collector *collector, Request *request, GError **error);
