// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/choice.h"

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

Choice choice_of(struct store_range range, gint64 bucket_ms)
{
	return (Choice){ .asked = { .range = range,
				    .series = create_mapping(),
				    .services = g_array_new(FALSE, FALSE, sizeof(guint64)),
				    .bucket_ms = bucket_ms } };
}

void choice_deinit(Choice *choice)
{
	clear_mapping(&choice->asked.series);
	clear_mapping(&choice->asked.labels);
	g_array_unref(choice->asked.services);
	id_map_deinit(&choice->services);
}

void choice_add_series(Choice *choice, const struct store_series *series, guint32 group)
{
	map(&choice->asked.series, series->id, group);
	if (id_map_get(&choice->services, series->service))
		return;
	id_map_set(&choice->services, series->service, TRUE);
	g_array_append_val(choice->asked.services, series->service);
}

void choice_add_labels(Choice *choice, guint64 id, guint32 group)
{
	if (!choice->asked.labels.ids)
		choice->asked.labels = create_mapping();
	map(&choice->asked.labels, id, group);
}
