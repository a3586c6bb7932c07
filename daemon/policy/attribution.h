/* SPDX-License-Identifier: GPL-2.0 */
/* What the config does to a batch, before it has names. For any thread. */
#pragma once

#include "daemon/policy/config.h"

/* What a run is, and what its weights must undo. */
struct provenance {
	char *name;
	const char *started_by; /* a STARTED_BY_ value */
	char *service;		/* or NULL */
	double scale;		/* the inverse of the share of the time that it stands for */
};

/*
 * Labels the batch, gives the config's services their names, and scales the weights. A service's run keeps only that
 * service's samples, and a profile of the whole host leaves out the services that have their own. So nothing counts
 * twice.
 */
void attribution_apply(const Config *config, const struct provenance *provenance, Profile *batch);
