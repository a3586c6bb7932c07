/* SPDX-License-Identifier: GPL-2.0 */
/* What the config does to a batch, before it has names. For any thread. */
#pragma once

#include "daemon/policy/config.h"

/* What a run is, and what its weights must undo. */
struct provenance {
	char *name;
	const char *started_by; /* a STARTED_BY_ value */
	char *service;		/* or NULL */
	double scale;		/* the time that it stands for, over its own */
	/* The same for the time that nothing stands for, and how many runs were due in that. */
	double missed_scale, missed_runs;
};

/*
 * Labels the batch, gives the config's services their names, and scales the weights. A service's run keeps only that
 * service's samples, and a profile of the whole host leaves out the services that have their own. So nothing counts
 * twice. Missed time becomes a loss, which is estimated from the samples that are kept.
 */
void attribution_apply(const Config *config, const struct provenance *provenance, Profile *batch);
