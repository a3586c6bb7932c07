/* SPDX-License-Identifier: GPL-2.0 */
/* The symbol service's parts. */
#pragma once

#include "tools/collector/symbols/claims.h"
#include "tools/collector/symbols/fetching.h"
#include "tools/collector/symbols/indexes.h"
#include "tools/collector/symbols/sightings.h"
#include "tools/collector/symbols/symbols.h"
#include "tools/server/turnstile.h"

struct symbols {
	GStrv debuginfod;
	gboolean asks_hosts;
	guint64 claim_ns, cache_bytes;

	Store *store; /* NULL until it has started, as are the rest */
	Builds *builds;
	Indexes *indexes;
	Sightings *sightings;
	Turnstile *indexing;
	Claims *claims;	    /* NULL unless it asks hosts */
	Fetching *fetching; /* NULL without debuginfod */
};
