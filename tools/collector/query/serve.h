/* SPDX-License-Identifier: GPL-2.0 */
/* The routes that answer queries. */
#pragma once

#include "lib/presenter.h"
#include "tools/collector/routes.h"

#define QUERY_PARAMETERS     "since until run where by function schema format event profiler value lines full-names rows"
#define QUERY_MAX_WISH_BYTES (1U << 20)

/* A report, with parameters that are named as `kstrobe query` names its flags. */
gboolean query_serve_report(Collector *collector, Request *request, GError **error);

/* A Sum for a Wish. */
gboolean query_serve_sum(Collector *collector, Request *request, GError **error);

/* For routes with the same parameters. The presenter must be prepared between the two. */
gboolean query_read_presenter(Presenter *presenter, Request *request, GError **error);
gboolean query_read_schemas(Selection *selection, const Request *request, GError **error);
