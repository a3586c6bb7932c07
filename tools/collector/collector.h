/* SPDX-License-Identifier: GPL-2.0 */
/* The collector's parts. Each is for any thread, and keeps in memory only what it can read from the store again. */
#pragma once

#include "tools/collector/ingest/writer.h"
#include "tools/collector/settings.h"
#include "tools/server/archive.h"
#include "tools/server/turnstile.h"

typedef struct collector {
	const Settings *settings;
	Store *store;
	Archive archive;
	struct fleet *fleet;
	struct symbols *symbols;
	GPtrArray *rules; /* of alerts */
	Writer *writer;
	Turnstile *decoding, *querying, *annotating, *upkeep;

	GPtrArray *chores;
} Collector;

/* Reads the parts' sections of @settings, which must outlast the collector, and touches nothing else. */
Collector *collector_create(const Settings *settings, GError **error);

/* Opens the store, and begins the chores. */
gboolean collector_start(Collector *collector, GError **error);

void collector_destroy(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_destroy)
