/* SPDX-License-Identifier: GPL-2.0 */
/* The store, as queries see it. */
#pragma once

#include "tools/collector/routes.h"

#define QUERY_MAX_WISH_BYTES (1U << 20)

Archive query_archive(Collector *collector);

/* A Sum for a Wish. */
gboolean query_serve_sum(Collector *collector, Request *request, GError **error);
