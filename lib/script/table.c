// SPDX-License-Identifier: GPL-2.0
#include "lib/script/table.h"

#include <string.h>

/* Below zero, zero, and each power of two. */
#define HIST_BUCKETS 65
/* What the hash table and the allocator take for an entry. */
#define ENTRY_OVERHEAD_BYTES 48

static guint hash_key(const void *key)
{
	return ((const struct script_key *)key)->hash;
}

static gboolean keys_equal(const void *a, const void *b)
{
	const struct script_key *first = a, *second = b;

	if (first->count != second->count)
		return FALSE;
	for (guint i = 0; i < first->count; i++)
		if (first->words[i] != second->words[i])
			return FALSE;
	return TRUE;
}

void script_table_init(ScriptTable *table, const struct script_map *map, struct script_room *room)
{
	*table = (ScriptTable){ .map = map,
				.room = room,
				.entries = g_hash_table_new(hash_key, keys_equal),
				.scratch = g_array_new(FALSE, TRUE, sizeof(guint64)) };
	for (gint i = 0; i < map->key_count; i++)
		table->has_string_keys |= map->keys[i].kind == KIND_STRING;
	if (map->aggregation == NODE_HIST)
		table->bucket_count = HIST_BUCKETS;
	else if (map->aggregation == NODE_LHIST)
		table->bucket_count = (map->high - map->low) / map->step + 2;
}

void script_table_deinit(ScriptTable *table)
{
	script_table_clear(table);
	g_hash_table_unref(table->entries);
	g_array_unref(table->scratch);
}

static struct script_key pack_strings(ScriptTable *table, const union script_value *keys)
{
	GArray *words = g_array_set_size(table->scratch, 0);

	for (gint i = 0; i < table->map->key_count; i++) {
		gboolean is_string = table->map->keys[i].kind == KIND_STRING;
		gsize bytes = is_string ? strlen(keys[i].text) : sizeof(guint64), start = words->len;

		g_array_set_size(words, start + bytes / sizeof(guint64) + is_string);
		memcpy(&g_array_index(words, guint64, start), is_string ? (const void *)keys[i].text : &keys[i], bytes);
	}
	return (struct script_key){ .words = (const guint64 *)words->data, .count = words->len };
}

static struct script_key pack(ScriptTable *table, const union script_value *keys)
{
	struct script_key key = { .words = &keys->number, .count = table->map->key_count };
	guint64 hash = 0;

	if (table->has_string_keys)
		key = pack_strings(table, keys);
	for (guint i = 0; i < key.count; i++)
		hash = (hash ^ hash >> 29 ^ key.words[i]) * 0x9e3779b97f4a7c15;
	key.hash = hash >> 32;
	return key;
}

/* Scripts mostly use one key several times in a row. */
static inline gboolean is_last(const ScriptTable *table, const union script_value *keys)
{
	const struct script_entry *last = table->last;

	if (!last || table->has_string_keys)
		return FALSE;
	for (guint i = 0; i < last->key.count; i++)
		if (last->key.words[i] != keys[i].number)
			return FALSE;
	return TRUE;
}

static G_GNUC_NO_INLINE void look_up(ScriptTable *table, const union script_value *keys)
{
	struct script_key key = pack(table, keys);

	table->last = g_hash_table_lookup(table->entries, &key);
}

struct script_entry *script_table_find(ScriptTable *table, const union script_value *keys)
{
	if (!is_last(table, keys))
		look_up(table, keys);
	return table->last == table->vacant ? NULL : table->last;
}

static gsize entry_bytes(const ScriptTable *table, const struct script_key *key)
{
	return sizeof(struct script_entry) + (table->bucket_count + key->count) * sizeof(guint64);
}

static gboolean take_room(ScriptTable *table, gsize bytes)
{
	if (bytes > table->room->bytes) {
		table->refused++;
		return FALSE;
	}
	table->room->bytes -= bytes;
	return TRUE;
}

static void free_entry(ScriptTable *table, struct script_entry *entry)
{
	table->room->bytes += entry_bytes(table, &entry->key) + ENTRY_OVERHEAD_BYTES;
	if (table->last == entry)
		table->last = NULL;
	g_free(entry);
}

static G_GNUC_NO_INLINE void remove_vacant(ScriptTable *table)
{
	g_hash_table_remove(table->entries, table->vacant);
	free_entry(table, g_steal_pointer(&table->vacant));
}

static G_GNUC_NO_INLINE struct script_entry *add_entry(ScriptTable *table, const union script_value *keys)
{
	struct script_key key = pack(table, keys);
	gsize bytes = entry_bytes(table, &key);
	struct script_entry *entry;
	gboolean is_full;

	if (table->vacant)
		remove_vacant(table);
	is_full = g_hash_table_size(table->entries) >= table->room->keys;
	if (!take_room(table, is_full ? G_MAXSIZE : bytes + ENTRY_OVERHEAD_BYTES))
		return NULL;

	entry = g_malloc0(bytes);
	for (guint i = 0; i < key.count; i++)
		entry->buckets[table->bucket_count + i] = key.words[i];
	entry->key = key;
	entry->key.words = entry->buckets + table->bucket_count;
	g_hash_table_add(table->entries, entry);
	return table->last = entry;
}

static inline struct script_entry *find_or_add(ScriptTable *table, const union script_value *keys)
{
	if (!is_last(table, keys))
		look_up(table, keys);
	if (table->last && table->last == table->vacant)
		table->vacant = NULL;
	return table->last ?: add_entry(table, keys);
}

static inline void empty_value(ScriptTable *table, struct script_entry *entry)
{
	if (table->map->type.kind == KIND_STRING && entry->value.text) {
		table->room->bytes += strlen(entry->value.text);
		g_free((char *)entry->value.text);
	}
	entry->value = (union script_value){};
}

void script_table_set(ScriptTable *table, const union script_value *keys, union script_value value)
{
	struct script_entry *entry = find_or_add(table, keys);

	if (!entry)
		return;
	if (table->map->type.kind == KIND_STRING) {
		value.text = take_room(table, strlen(value.text)) ? g_strdup(value.text) : NULL;
		empty_value(table, entry);
	}
	entry->value = value;
}

static guint bucket_of(const ScriptTable *table, gint64 number)
{
	const struct script_map *map = table->map;

	if (map->aggregation == NODE_HIST)
		return number < 0 ? 0 : number ? 1 + g_bit_storage(number) : 1;
	return number < map->low ? 0 : MIN((number - map->low) / map->step, table->bucket_count - 2) + 1;
}

void script_table_add(ScriptTable *table, const union script_value *keys, guint64 number, guint64 times)
{
	struct script_entry *entry = find_or_add(table, keys);
	enum script_node_kind aggregation = table->map->aggregation;

	if (G_UNLIKELY(table->copy))
		script_table_add(table->copy, keys, number, times);
	if (!entry) {
		table->refused += times - 1;
		return;
	}

	if (table->bucket_count)
		entry->buckets[bucket_of(table, number)] += times;
	else if (aggregation != NODE_MIN && aggregation != NODE_MAX)
		entry->value.number += number * times;
	else if (!entry->count || script_operate(aggregation == NODE_MIN ? OPERATOR_LESS : OPERATOR_GREATER, number,
						 entry->value.number, table->map->type.is_signed))
		entry->value.number = number;
	entry->count += times;
}

static inline void empty_entry(ScriptTable *table, struct script_entry *entry)
{
	empty_value(table, entry);
	entry->count = 0;
	if (table->bucket_count)
		memset(entry->buckets, 0, table->bucket_count * sizeof(guint64));
}

void script_table_delete(ScriptTable *table, const union script_value *keys)
{
	struct script_entry *entry = script_table_find(table, keys);

	if (!entry)
		return;
	if (table->vacant)
		remove_vacant(table);
	empty_entry(table, entry);
	table->vacant = entry;
}

static gboolean free_each(void *entry, void *same G_GNUC_UNUSED, void *table)
{
	empty_value(table, entry);
	free_entry(table, entry);
	return TRUE;
}

void script_table_clear(ScriptTable *table)
{
	g_hash_table_foreach_remove(table->entries, free_each, table);
	table->vacant = NULL;
}

static void zero_each(void *entry, void *same G_GNUC_UNUSED, void *table)
{
	empty_entry(table, entry);
}

void script_table_zero(ScriptTable *table)
{
	g_hash_table_foreach(table->entries, zero_each, table);
}

union script_value script_table_value(const ScriptTable *table, const struct script_entry *entry)
{
	switch (table->map->aggregation) {
	case NODE_COUNT:
	case NODE_HIST:
	case NODE_LHIST:
		return (union script_value){ entry->count };
	case NODE_AVG:
	case NODE_STATS:
		return (union script_value){ script_operate(OPERATOR_DIVIDE, entry->value.number, entry->count,
							    table->map->type.is_signed) };
	default:
		return table->map->type.kind == KIND_STRING ? (union script_value){ .text = entry->value.text ?: "" }
							    : entry->value;
	}
}

void script_table_read_keys(const ScriptTable *table, const struct script_entry *entry, union script_value *keys)
{
	const guint64 *word = entry->key.words;

	for (gint i = 0; i < table->map->key_count; i++, word++) {
		keys[i].number = *word;
		if (table->map->keys[i].kind == KIND_STRING) {
			keys[i].text = (const char *)word;
			word += strlen(keys[i].text) / sizeof(guint64);
		}
	}
}

static int compare_values(struct script_type type, union script_value first, union script_value second)
{
	if (type.kind == KIND_STRING)
		return strcmp(first.text, second.text);
	return script_operate(OPERATOR_LESS, first.number, second.number, type.is_signed)
		       ? -1
		       : first.number != second.number;
}

static int compare_entries(const void *a, const void *b, void *data)
{
	const struct script_entry *first = *(struct script_entry *const *)a, *second = *(struct script_entry *const *)b;
	union script_value first_keys[SCRIPT_MAX_KEYS], second_keys[SCRIPT_MAX_KEYS];
	const ScriptTable *table = data;
	const struct script_map *map = table->map;
	int order = 0;

	if (map->type.kind == KIND_NUMBER)
		order = compare_values(map->type, script_table_value(table, first), script_table_value(table, second));
	if (order)
		return order;

	script_table_read_keys(table, first, first_keys);
	script_table_read_keys(table, second, second_keys);
	for (gint i = 0; !order && i < map->key_count; i++)
		order = compare_values(map->keys[i], first_keys[i], second_keys[i]);
	return order;
}

GPtrArray *script_table_list(const ScriptTable *table)
{
	GPtrArray *list = g_ptr_array_sized_new(g_hash_table_size(table->entries));
	GHashTableIter entries;
	void *entry;

	g_hash_table_iter_init(&entries, table->entries);
	while (g_hash_table_iter_next(&entries, &entry, NULL))
		if (entry != table->vacant)
			g_ptr_array_add(list, entry);
	g_ptr_array_sort_with_data(list, compare_entries, (void *)table);
	return list;
}

gint64 script_table_bucket_start(const ScriptTable *table, guint bucket)
{
	const struct script_map *map = table->map;

	if (!bucket)
		return G_MININT64;
	if (map->aggregation == NODE_HIST)
		return bucket == 1 ? 0 : (gint64)1 << (bucket - 2);
	return map->low + (bucket - 1) * map->step;
}

gint64 script_table_bucket_end(const ScriptTable *table, guint bucket)
{
	return bucket + 1 == table->bucket_count ? G_MAXINT64 : script_table_bucket_start(table, bucket + 1) - 1;
}
