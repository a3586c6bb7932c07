// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/collector.h"

#include "tools/collector/alerts/alerts.h"
#include "tools/collector/alerts/rules.h"
#include "tools/collector/chore.h"
#include "tools/collector/fleet/fleet.h"
#include "tools/collector/query/serve.h"
#include "tools/collector/symbols/symbols.h"
#include "tools/collector/upkeep.h"

#define QUERIES_AT_ONCE 8

Collector *collector_create(const Settings *settings, GError **error)
{
	g_autoptr(Collector) collector = g_new0(Collector, 1);

	collector->settings = settings;
	collector->annotating = turnstile_create(ARCHIVE_ANNOTATIONS);
	collector->archive = query_archive(collector);
	collector->decoding = turnstile_create(g_get_num_processors());
	collector->querying = turnstile_create(QUERIES_AT_ONCE);
	collector->upkeep = turnstile_create(1);
	collector->chores = g_ptr_array_new_with_free_func((GDestroyNotify)chore_destroy);
	collector->fleet = fleet_create(settings, error);
	collector->symbols = collector->fleet ? symbols_create(settings, error) : NULL;
	collector->rules = collector->symbols ? rules_read(node_find(settings->top, "alerts"), error) : NULL;
	return collector->rules ? g_steal_pointer(&collector) : NULL;
}

gboolean collector_start(Collector *collector, GError **error)
{
	collector->store = store_open(&collector->settings->store, error);
	if (!collector->store)
		return FALSE;

	collector->writer = writer_create(collector->store);
	upkeep_start(collector);
	symbols_start(collector->symbols, collector);
	alerts_start(collector);
	return fleet_start(collector, error);
}

void collector_destroy(Collector *collector)
{
	g_ptr_array_unref(collector->chores);
	turnstile_destroy(collector->decoding);
	turnstile_destroy(collector->querying);
	turnstile_destroy(collector->annotating);
	turnstile_destroy(collector->upkeep);
	g_clear_pointer(&collector->rules, g_ptr_array_unref);
	g_clear_pointer(&collector->symbols, symbols_destroy);
	g_clear_pointer(&collector->fleet, fleet_destroy);
	g_clear_pointer(&collector->writer, writer_destroy);
	g_clear_pointer(&collector->store, store_destroy);
	g_free(collector);
}
