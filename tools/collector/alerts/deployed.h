/* SPDX-License-Identifier: GPL-2.0 */
/* Which builds a service runs, as its samples tell. */
#pragma once

#include "tools/collector/alerts/rules.h"
#include "tools/collector/collector.h"

struct deployed {
	char *binary; /* the file's name alone, since folders often have versions in theirs */
	char *build;  /* the build id, else the file id */
	guint64 samples;
};

/* Of struct deployed, the most sampled first: the builds of the rule's binary, or else of the executables. */
GPtrArray *deployed_list(Collector *collector, const struct rule *rule, gint64 since_ms, GError **error);
