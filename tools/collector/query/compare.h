/* SPDX-License-Identifier: GPL-2.0 */
/* Two times or sets of labels of the fleet, compared. */
#pragma once

#include "lib/diff/differ.h"
#include "tools/collector/routes.h"

#define COMPARE_PARAMETERS \
	"since until before-since before-until before after run where by schema format event profiler value lines " \
	"full-names rows scale sort fail-above min-share confidence sample-weight"

/* It begins as zeros. */
typedef struct comparison {
	Differ differ;
	Profile *sums[DIFF_SIDES];
	Diff *diff;
} Comparison;

/* Makes the diff, once the differ is prepared. An error is a usage error or an HTTP_ERROR, unless it may pass. */
gboolean comparison_run(Comparison *comparison, Collector *collector, GError **error);

void comparison_deinit(Comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_deinit)

/* With parameters that are named as `kstrobe diff` names its flags. */
gboolean compare_serve(Collector *collector, Request *request, GError **error);
