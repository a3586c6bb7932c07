/* SPDX-License-Identifier: GPL-2.0 */
/* Builds what a store is asked to sum. */
#pragma once

#include "tools/collector/id_map.h"
#include "tools/collector/store/store.h"

typedef struct choosing {
	struct store_choice asked;
	IdMap services;
} Choosing;

Choosing choosing_of(struct store_range range, gint64 bucket_ms);
void choosing_deinit(Choosing *choosing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Choosing, choosing_deinit)

void choosing_add_series(Choosing *choosing, const struct store_series *series, guint32 group);
void choosing_add_labels(Choosing *choosing, guint64 id, guint32 group);
