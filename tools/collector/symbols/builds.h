/* SPDX-License-Identifier: GPL-2.0 */
/* Builds in the store, with a bounded cache that follows other collectors' new files within a second. */
#pragma once

#include "tools/collector/symbols/build.h"

typedef struct builds Builds;

Builds *builds_create(Store *store);
void builds_destroy(Builds *builds);

/* Both give an empty build if nothing is known of @identity. The second passes the cache by. */
Build *builds_get(Builds *builds, const struct identity *identity, GError **error);
Build *builds_read(Builds *builds, const struct identity *identity, GError **error);

/* Of Build: all that there are. */
GPtrArray *builds_read_all(Builds *builds, GError **error);

gboolean builds_put_file(Builds *builds, const struct stored_file *file, GError **error);
gboolean builds_put_sighting(Builds *builds, const struct sighting *sighting, gint64 expires_ms, GError **error);
gboolean builds_put_fetch(Builds *builds, const struct identity *identity, gint64 expires_ms, GError **error);
