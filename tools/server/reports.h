/* SPDX-License-Identifier: GPL-2.0 */
/* The route that answers queries, and what others share with it. */
#pragma once

#include "tools/server/archive.h"
#include "tools/server/request.h"

/* Those that choose samples. */
#define SCOPE_PARAMETERS  "since until run file where schema event profiler value"
#define REPORT_PARAMETERS SCOPE_PARAMETERS " by function format lines full-names rows"

/* A report, with parameters that are named as `kstrobe query` names its flags. */
gboolean reports_serve(const Archive *archive, Request *request, GError **error);

/* Fills and prepares @presenter from the parameters, and gives the sum that it is to show. */
Profile *reports_fetch(const Archive *archive, Request *request, Presenter *presenter, GError **error);

/* Parts of that. The presenter must be prepared between the two. */
gboolean reports_read_presenter(const Archive *archive, Request *request, Presenter *presenter, GError **error);
gboolean reports_read_schemas(const Archive *archive, const Request *request, Selection *selection, GError **error);

typedef gboolean (*report_writer)(void *data, FILE *out, GError **error);

/* Answers with what @write makes of @data, which is in @format. */
gboolean reports_reply(Request *request, const struct format *format, report_writer write, void *data, GError **error);
