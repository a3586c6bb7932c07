/* SPDX-License-Identifier: GPL-2.0 */
/* Builds what a store is asked to sum. */
#pragma once

#include "tools/collector/id_map.h"
#include "tools/collector/store/store.h"

typedef struct choice {
	struct store_choice asked;
	IdMap services;
} Choice;

Choice choice_of(struct store_range range, gint64 bucket_ms);
void choice_deinit(Choice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Choice, choice_deinit)

void choice_add_series(Choice *choice, const struct store_series *series, guint32 group);
void choice_add_labels(Choice *choice, guint64 id, guint32 group);
