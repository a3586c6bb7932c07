/* SPDX-License-Identifier: GPL-2.0 */
/* Each thread's counts and delays over one interval, gathered from batches. */
#pragma once

#include "daemon/capture/delays.h"
#include "lib/profile.h"
#include "uapi/kstrobe.h"

struct count_row {
	guint32 pid, tid;
	const char *thread; /* its last name; untrusted */
	gint64 named_unix_ns;
	guint64 counts[KSTROBE_MAX_SOURCES];
	struct delay delay;
	guint64 delayed_in; /* the last batch for which that was taken */
};

typedef struct count_table {
	Profile *events; /* a series for each column, with losses and no entries; and the start and the duration */
	GHashTable *rows;
	GStringChunk *names;
	guint64 batches;
} CountTable;

CountTable *count_table_create(void);
void count_table_destroy(CountTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CountTable, count_table_destroy)

/* @delays may be NULL. */
void count_table_add(CountTable *table, const Profile *batch, Delays *delays);

/* Of struct count_row, the highest counts first. */
GPtrArray *count_table_sort(const CountTable *table);
