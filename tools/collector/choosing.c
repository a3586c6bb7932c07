// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/choosing.h"

static struct store_mapping create_mapping(void)
{
	return (struct store_mapping){ g_array_new(FALSE, FALSE, sizeof(guint64)),
				       g_array_new(FALSE, FALSE, sizeof(guint32)) };
}

static void clear_mapping(struct store_mapping *mapping)
{
	g_clear_pointer(&mapping->ids, g_array_unref);
	g_clear_pointer(&mapping->groups, g_array_unref);
}

static void map(struct store_mapping *mapping, guint64 id, guint32 group)
{
	g_array_append_val(mapping->ids, id);
	g_array_append_val(mapping->groups, group);
}

Choosing choosing_of(struct store_range range, gint64 bucket_ms)
{
	return (Choosing){ .asked = { .range = range,
				      .series = create_mapping(),
				      .services = g_array_new(FALSE, FALSE, sizeof(guint64)),
				      .bucket_ms = bucket_ms } };
}

void choosing_deinit(Choosing *choosing)
{
	clear_mapping(&choosing->asked.series);
	clear_mapping(&choosing->asked.labels);
	g_array_unref(choosing->asked.services);
	id_map_deinit(&choosing->services);
}

void choosing_add_series(Choosing *choosing, const struct store_series *series, guint32 group)
{
	map(&choosing->asked.series, series->id, group);
	if (id_map_get(&choosing->services, series->service))
		return;
	id_map_set(&choosing->services, series->service, TRUE);
	g_array_append_val(choosing->asked.services, series->service);
}

void choosing_add_labels(Choosing *choosing, guint64 id, guint32 group)
{
	if (!choosing->asked.labels.ids)
		choosing->asked.labels = create_mapping();
	map(&choosing->asked.labels, id, group);
}
