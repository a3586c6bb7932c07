/* SPDX-License-Identifier: GPL-2.0 */
/* A batch as other profilers' servers want it: one profile for each event and service, with fewer labels. */
#pragma once

#include "lib/profile.h"

#define EXPORT_TYPE_OFF_CPU "off_cpu"

/* The samples of one series that have the same owner. */
struct slice {
	guint32 owner; /* a label set */
	/* Its event is a name of letters, digits and _. Its entries have no times, and its losses are the whole's. */
	struct series series;
};

typedef struct exported_batch {
	Profile *profile; /* for its id, time and tables. Its own labels have moved to the slices */
	GPtrArray *slices;
} Export;

/*
 * Of the batch in a zstd @frame. Labels with @owner_keys go to the slices, and those with @kept_keys to the entries,
 * which are summed without the rest. If @kept_keys is NULL, the entries keep all that are not their owner's.
 */
Export *export_create(GBytes *frame, const char *const *owner_keys, const char *const *kept_keys, GError **error);
void export_destroy(Export *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Export, export_destroy)
