// SPDX-License-Identifier: GPL-2.0
#include "lib/script/output.h"

#define BAR	  "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@"
#define BAR_WIDTH ((int)sizeof(BAR) - 1)

static void print_message(ScriptOutput *output, const char *type, const char *text)
{
	g_string_append(output->text, text);
	if (g_str_equal(type, "join"))
		g_string_append_c(output->text, '\n');
}

static void print_value(ScriptOutput *output, struct script_type type, union script_value value)
{
	g_autofree char *text = script_output_describe(output, type, value);

	g_string_append_printf(output->text, "%s\n", text);
}

/* In the largest of @units, each 1024 of the one before, that it is a multiple of. */
static char *describe_bound(guint64 bound, const char *units)
{
	int steps = 0;

	for (; bound && !(bound % 1024) && units[steps]; steps++)
		bound /= 1024;
	return g_strdup_printf("%" G_GUINT64_FORMAT "%.*s", bound, steps > 0, units + MAX(0, steps - 1));
}

static char *describe_bucket(const ScriptTable *table, guint bucket)
{
	gboolean is_linear = table->map->aggregation == NODE_LHIST;
	const char *units = is_linear ? "KM" : "KMGT";
	g_autofree char *start = describe_bound(script_table_bucket_start(table, bucket), units);
	g_autofree char *end = describe_bound((guint64)script_table_bucket_end(table, bucket) + 1, units);

	if (!bucket)
		return g_strdup_printf("(..., %s)", end);
	if (!is_linear && bucket <= 2)
		return g_strdup_printf("[%s]", start);
	return g_strdup_printf("[%s, %s)", start, is_linear && bucket + 1 == table->bucket_count ? "..." : end);
}

static void print_histogram(ScriptOutput *output, const struct script_listing *listing,
			    const struct script_entry *entry)
{
	guint64 most = 0;
	guint first, end;

	script_listing_span(listing, entry, &first, &end);
	for (guint i = first; i < end; i++)
		most = MAX(most, entry->buckets[i]);

	g_string_append_c(output->text, '\n');
	for (guint i = first; i < end; i++) {
		g_autofree char *range = describe_bucket(listing->table, i);

		g_string_append_printf(output->text, "%-16s%8" G_GUINT64_FORMAT " |%-*.*s|\n", range,
				       entry->buckets[i] / listing->divisor, BAR_WIDTH,
				       (int)((float)entry->buckets[i] / (float)most * BAR_WIDTH), BAR);
	}
}

static void print_entry(ScriptOutput *output, const struct script_listing *listing, const struct script_entry *entry)
{
	const struct script_map *map = listing->table->map;
	g_autofree char *keys = script_output_describe_keys(output, listing->table, entry, ", ");
	g_autofree char *value = script_output_describe(output, map->type, script_listing_value(listing, entry));

	g_string_append_printf(output->text, map->key_count ? "%s[%s]: " : "%s%s: ", map->name, keys);
	if (listing->table->bucket_count) {
		print_histogram(output, listing, entry);
	} else if (map->aggregation == NODE_STATS) {
		g_autofree char *total = script_output_describe(output, map->type, entry->value);

		g_string_append_printf(output->text, "count %" G_GUINT64_FORMAT ", average %s, total %s", entry->count,
				       value, total);
	} else {
		g_string_append(output->text, value);
	}
}

static void print_map(ScriptOutput *output, const struct script_listing *listing)
{
	const struct script_map *map = listing->table->map;

	for (guint i = 0; i < listing->entries->len; i++) {
		if (i && map->type.kind != KIND_STACK)
			g_string_append_c(output->text, '\n');
		print_entry(output, listing, listing->entries->pdata[i]);
	}
	g_string_append(output->text, map->aggregation == NODE_AVG || map->aggregation == NODE_STATS ? "\n\n" : "\n");
}

static void print_attached(ScriptOutput *output, guint probes)
{
	g_string_append_printf(output->text, "Attaching %u probe%s...\n", probes, probes == 1 ? "" : "s");
}

static void print_lost(ScriptOutput *output, guint64 events)
{
	g_string_append_printf(output->text, "Lost %" G_GUINT64_FORMAT " events\n", events);
}

const struct script_style script_text_style = {
	.name = "text",
	.message = print_message,
	.value = print_value,
	.map = print_map,
	.attached = print_attached,
	.lost = print_lost,
	.before_maps = "\n\n",
};
