// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/collector.h"

#include "tools/collector/chore.h"

Collector *collector_create(const Settings *settings, GError **error G_GNUC_UNUSED)
{
	g_autoptr(Collector) collector = g_new0(Collector, 1);

	collector->settings = settings;
	collector->chores = g_ptr_array_new_with_free_func((GDestroyNotify)chore_destroy);
	return g_steal_pointer(&collector);
}

gboolean collector_start(Collector *collector, GError **error)
{
	collector->store = store_open(&collector->settings->store, error);
	if (!collector->store)
		return FALSE;

	return TRUE;
}

void collector_destroy(Collector *collector)
{
	g_ptr_array_unref(collector->chores);
	g_clear_pointer(&collector->store, store_destroy);
	g_free(collector);
}
