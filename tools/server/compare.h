/* SPDX-License-Identifier: GPL-2.0 */
/* Two times, files or sets of labels of an archive, compared. */
#pragma once

#include "tools/server/archive.h"
#include "tools/server/request.h"

#define COMPARE_PATH "/v1/diff"
#define COMPARE_PARAMETERS                                                                                          \
	"since until before-since before-until before after run where by schema format event profiler value lines " \
	"full-names rows scale sort fail-above min-share confidence sample-weight before-file after-file"

/* With parameters that are named as `kstrobe diff` names its flags. */
gboolean compare_serve(const Archive *archive, Request *request, GError **error);

/* Whether the parameters have no mistake, for a fleet. */
gboolean compare_check(Request *request, GError **error);
