/* SPDX-License-Identifier: GPL-2.0 */
/* Asks debuginfod for the debug files of sampled builds, in the background. */
#pragma once

#include "tools/collector/symbols/build.h"
#include "tools/collector/symbols/symbols.h"

typedef struct fetching Fetching;

Fetching *fetching_create(GStrv servers);
void fetching_destroy(Fetching *fetching);

/* For any thread. It does nothing if the servers can add nothing to @build, were asked lately, or too many wait. */
void fetching_add(Fetching *fetching, const Build *build, const struct identity *identity, const char *path);

/* For any thread. Fetches and indexes one build's file now, on the same terms. */
gboolean fetching_do(Fetching *fetching, Symbols *symbols, const struct identity *sampled, const char *path,
		     GError **error);

/* For one thread. Fetches and indexes some of those that wait. */
gboolean fetching_work(Fetching *fetching, Symbols *symbols, GError **error);

/* With spaces between. */
const char *fetching_servers(const Fetching *fetching);
