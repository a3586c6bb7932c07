// SPDX-License-Identifier: GPL-2.0
#include "lib/script/output.h"

#include "lib/text.h"

#define KEY_INDENT   4
#define VALUE_INDENT 8

const struct script_style *script_style_find(const char *name)
{
	if (!g_ascii_strcasecmp(name, script_text_style.name))
		return &script_text_style;
	return g_ascii_strcasecmp(name, script_json_style.name) ? NULL : &script_json_style;
}

void script_output_flush(ScriptOutput *output)
{
	if (output->text->len)
		output->host.write(output->host.data, output->text->str, output->text->len);
	g_string_truncate(output->text, 0);
}

void script_output_map(ScriptOutput *output, const ScriptTable *table, guint64 top, guint64 divisor)
{
	g_autoptr(GPtrArray) entries = script_table_list(table);

	if (top && top < entries->len)
		g_ptr_array_remove_range(entries, 0, entries->len - top);
	output->style->map(output, &(struct script_listing){ table, entries, divisor ?: 1 });
}

static char *describe(const ScriptOutput *output, struct script_type type, union script_value value, guint indent)
{
	if (type.kind == KIND_STACK)
		return output->host.describe_stack(output->host.data, value.number, indent);
	if (type.kind == KIND_STRING)
		return type.is_foreign ? text_for_terminal(value.text) : g_strdup(value.text);
	return type.is_signed ? g_strdup_printf("%" G_GINT64_FORMAT, (gint64)value.number)
			      : g_strdup_printf("%" G_GUINT64_FORMAT, value.number);
}

char *script_output_describe(const ScriptOutput *output, struct script_type type, union script_value value)
{
	return describe(output, type, value, VALUE_INDENT);
}

char *script_output_describe_keys(const ScriptOutput *output, const ScriptTable *table,
				  const struct script_entry *entry, const char *separator)
{
	union script_value keys[SCRIPT_MAX_KEYS];
	GString *all = g_string_new(NULL);

	script_table_read_keys(table, entry, keys);
	for (gint i = 0; i < table->map->key_count; i++) {
		struct script_type type = table->map->keys[i];
		g_autofree char *text = NULL;

		/* As in bpftrace, whatever the type. */
		type.is_signed = TRUE;
		text = describe(output, type, keys[i], KEY_INDENT);
		g_string_append_printf(all, "%s%s", i ? separator : "", text);
	}
	return g_string_free(all, FALSE);
}

union script_value script_listing_value(const struct script_listing *listing, const struct script_entry *entry)
{
	union script_value value = script_table_value(listing->table, entry);
	struct script_type type = listing->table->map->type;

	if (type.kind == KIND_NUMBER && listing->table->map->aggregation != NODE_STATS)
		value.number = script_operate(OPERATOR_DIVIDE, value.number, listing->divisor, type.is_signed);
	return value;
}

void script_listing_span(const struct script_listing *listing, const struct script_entry *entry, guint *first,
			 guint *end)
{
	for (*end = listing->table->bucket_count; *end && !entry->buckets[*end - 1];)
		--*end;
	for (*first = 0; *first < *end && !entry->buckets[*first];)
		++*first;
}
