/* SPDX-License-Identifier: GPL-2.0 */
/* What one of a running script's maps holds. */
#pragma once

#include "lib/script/script.h"

/* Shared by the tables of one script. */
struct script_room {
	guint keys;  /* of each */
	gsize bytes; /* left for all */
};

/* Numbers and stacks take a word, and strings are padded with zeros to whole words. */
struct script_key {
	const guint64 *words;
	guint32 count;
	guint32 hash;
};

struct script_entry {
	struct script_key key;
	union script_value value; /* a plain one, or a sum, a minimum or a maximum */
	guint64 count;		  /* of an aggregation */
	guint64 buckets[];
};

typedef struct script_table {
	const struct script_map *map;
	guint bucket_count;
	gboolean has_string_keys;
	guint64 refused; /* changes that there was no room for */
	struct script_room *room;
	GHashTable *entries;
	GArray *scratch;
	struct script_entry *last; /* the one that was last found, or NULL */
	struct script_entry
		*vacant; /* the last one deleted, which stays in the hash table as it may come back; or NULL */
	struct script_table *copy; /* which gets all that is added, and nothing else; or NULL */
} ScriptTable;

void script_table_init(ScriptTable *table, const struct script_map *map, struct script_room *room);
void script_table_deinit(ScriptTable *table);

/* @keys has one value for each of the map's keys. Entries last until they are deleted. */
struct script_entry *script_table_find(ScriptTable *table, const union script_value *keys);
void script_table_set(ScriptTable *table, const union script_value *keys, union script_value value);
void script_table_add(ScriptTable *table, const union script_value *keys, guint64 number, guint64 times);
void script_table_delete(ScriptTable *table, const union script_value *keys);
void script_table_clear(ScriptTable *table);
void script_table_zero(ScriptTable *table);

/* What reading @entry gives, and what it is ranked by. */
union script_value script_table_value(const ScriptTable *table, const struct script_entry *entry);
void script_table_read_keys(const ScriptTable *table, const struct script_entry *entry, union script_value *keys);

/* The entries, in rising order of their numbers and then of their keys. */
GPtrArray *script_table_list(const ScriptTable *table);

/* The lowest and highest number of a histogram's bucket. The first is open below, and an lhist's last above. */
gint64 script_table_bucket_start(const ScriptTable *table, guint bucket);
gint64 script_table_bucket_end(const ScriptTable *table, guint bucket);
