// SPDX-License-Identifier: GPL-2.0
/* An object on each line. Only strings go through jansson, which has no numbers of 64 unsigned bits. */
#include <jansson.h>
#include <stdlib.h>

#include "lib/script/output.h"

static void add_string(ScriptOutput *output, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	json_t *string = json_string(valid);
	char *quoted = json_dumps(string, JSON_ENCODE_ANY);

	g_string_append(output->text, quoted);
	free(quoted);
	json_decref(string);
}

static void add_value(ScriptOutput *output, struct script_type type, union script_value value)
{
	g_autofree char *text = script_output_describe(output, type, value);

	if (type.kind == KIND_NUMBER)
		g_string_append(output->text, text);
	else
		add_string(output, text);
}

static void begin(ScriptOutput *output, const char *type)
{
	g_string_append_printf(output->text, "{\"type\": \"%s\", \"data\": ", type);
}

static void print_message(ScriptOutput *output, const char *type, const char *text)
{
	begin(output, type);
	add_string(output, text);
	g_string_append(output->text, "}\n");
}

static void print_value(ScriptOutput *output, struct script_type type, union script_value value)
{
	begin(output, "value");
	add_value(output, type, value);
	g_string_append(output->text, "}\n");
}

static void add_histogram(ScriptOutput *output, const struct script_listing *listing, const struct script_entry *entry)
{
	const ScriptTable *table = listing->table;
	GString *text = output->text;
	guint first, end;

	script_listing_span(listing, entry, &first, &end);
	g_string_append_c(text, '[');
	for (guint i = first; i < end; i++) {
		g_string_append(text, i > first ? ", {" : "{");
		if (i)
			g_string_append_printf(text, "\"min\": %" G_GINT64_FORMAT ", ",
					       script_table_bucket_start(table, i));
		if (i + 1 < table->bucket_count)
			g_string_append_printf(text, "\"max\": %" G_GINT64_FORMAT ", ",
					       script_table_bucket_end(table, i));
		g_string_append_printf(text, "\"count\": %" G_GUINT64_FORMAT "}", entry->buckets[i] / listing->divisor);
	}
	g_string_append_c(text, ']');
}

static void add_entry(ScriptOutput *output, const struct script_listing *listing, const struct script_entry *entry)
{
	const struct script_map *map = listing->table->map;

	if (map->key_count) {
		g_autofree char *keys = script_output_describe_keys(output, listing->table, entry, ",");

		add_string(output, keys);
		g_string_append(output->text, ": ");
	}

	if (listing->table->bucket_count) {
		add_histogram(output, listing, entry);
	} else if (map->aggregation == NODE_STATS) {
		g_string_append_printf(output->text, "{\"count\": %" G_GUINT64_FORMAT ", \"average\": ", entry->count);
		add_value(output, map->type, script_listing_value(listing, entry));
		g_string_append(output->text, ", \"total\": ");
		add_value(output, map->type, entry->value);
		g_string_append_c(output->text, '}');
	} else {
		add_value(output, map->type, script_listing_value(listing, entry));
	}
}

static void print_map(ScriptOutput *output, const struct script_listing *listing)
{
	const struct script_map *map = listing->table->map;

	if (!listing->entries->len)
		return;

	begin(output, listing->table->bucket_count ? "hist" : map->aggregation >= NODE_AVG ? "stats" : "map");
	g_string_append_printf(output->text, "{\"%s\": %s", map->name, map->key_count ? "{" : "");
	for (guint i = 0; i < listing->entries->len; i++) {
		g_string_append(output->text, i ? ", " : "");
		add_entry(output, listing, listing->entries->pdata[i]);
	}
	g_string_append(output->text, map->key_count ? "}}}\n" : "}}\n");
}

static void print_attached(ScriptOutput *output, guint probes)
{
	begin(output, "attached_probes");
	g_string_append_printf(output->text, "{\"probes\": %u}}\n", probes);
}

static void print_lost(ScriptOutput *output, guint64 events)
{
	begin(output, "lost_events");
	g_string_append_printf(output->text, "{\"events\": %" G_GUINT64_FORMAT "}}\n", events);
}

const struct script_style script_json_style = {
	.name = "json",
	.message = print_message,
	.value = print_value,
	.map = print_map,
	.attached = print_attached,
	.lost = print_lost,
	.before_maps = "",
};
