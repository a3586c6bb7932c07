/* SPDX-License-Identifier: GPL-2.0 */
/* The symbol service's parts. */
#pragma once

#include "daemon/annotate/downloads.h"
#include "tools/collector/symbols/claims.h"
#include "tools/collector/symbols/fetching.h"
#include "tools/collector/symbols/indexes.h"
#include "tools/collector/symbols/sightings.h"
#include "tools/collector/symbols/symbols.h"
#include "tools/server/turnstile.h"

struct symbols {
	GStrv debuginfod, source_folders;
	gboolean asks_hosts, keeps_code;
	guint64 claim_ns, cache_bytes;

	Store *store; /* NULL until it has started, as are the rest */
	Builds *builds;
	Indexes *indexes;
	Sightings *sightings;
	Turnstile *indexing;
	Claims *claims;	      /* NULL unless it asks hosts */
	Fetching *fetching;   /* NULL without debuginfod */
	Downloads *downloads; /* likewise */
};
