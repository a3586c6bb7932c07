/* SPDX-License-Identifier: GPL-2.0 */
/* Two times or sets of labels of the fleet, compared. */
#pragma once

#include "tools/collector/routes.h"

#define COMPARE_PATH "/v1/diff"
#define COMPARE_PARAMETERS                                                                                          \
	"since until before-since before-until before after run where by schema format event profiler value lines " \
	"full-names rows scale sort fail-above min-share confidence sample-weight"

/* With parameters that are named as `kstrobe diff` names its flags. */
gboolean compare_serve(Collector *collector, Request *request, GError **error);

/* Whether the parameters have no mistake. */
gboolean compare_check(Request *request, GError **error);
