/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "tools/collector/id_map.h"
#include "tools/collector/store/store.h"

/* Reads the stacks @ids, of guint64 and none 0, into @profile. @stacks then has their ids there. */
gboolean stacks_read(Store *store, const GArray *ids, Profile *profile, IdMap *stacks, GError **error);
