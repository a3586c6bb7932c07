// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/index.h"

#include <string.h>
#include <sys/mman.h>

struct symbol_index {
	GBytes *bytes;
	gboolean is_mapped;
	struct index_header header;
	const char *tables[INDEX_TABLES];
	guint32 counts[INDEX_TABLES];
};

static const guint32 row_bytes[INDEX_TABLES] = {
	[INDEX_SYMBOLS] = sizeof(struct index_range),
	[INDEX_RANGES] = sizeof(struct index_range),
	[INDEX_LINES] = sizeof(struct index_line),
	[INDEX_SCOPES] = sizeof(struct index_scope),
	[INDEX_STRINGS] = 1,
};

SymbolIndex *symbol_index_from_bytes(GBytes *bytes)
{
	struct symbol_index index = {};
	gsize size, at = sizeof(index.header);
	const char *data = g_bytes_get_data(bytes, &size);

	if (size < at || size > INDEX_MAX_BYTES)
		return NULL;
	memcpy(&index.header, data, at);
	if (memcmp(index.header.magic, INDEX_MAGIC, sizeof(index.header.magic)) != 0 ||
	    index.header.version != INDEX_VERSION)
		return NULL;

	for (guint table = 0; table < INDEX_TABLES; table++) {
		guint32 length = index.header.table_bytes[table];

		if (length > size - at || length % row_bytes[table])
			return NULL;
		index.tables[table] = data + at;
		index.counts[table] = length / row_bytes[table];
		at += length;
	}
	if (at != size || !index.counts[INDEX_STRINGS] || data[size - 1])
		return NULL;

	index.bytes = g_bytes_ref(bytes);
	return g_atomic_rc_box_dup(sizeof(index), &index);
}

SymbolIndex *symbol_index_map(int fd)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
	SymbolIndex *index = bytes ? symbol_index_from_bytes(bytes) : NULL;

	if (index)
		index->is_mapped = TRUE;
	return index;
}

SymbolIndex *symbol_index_ref(SymbolIndex *index)
{
	return g_atomic_rc_box_acquire(index);
}

static void clear_index(void *index)
{
	g_bytes_unref(((SymbolIndex *)index)->bytes);
}

void symbol_index_unref(SymbolIndex *index)
{
	g_atomic_rc_box_release_full(index, clear_index);
}

static const char *string_at(const SymbolIndex *index, guint32 offset)
{
	return offset < index->counts[INDEX_STRINGS] ? index->tables[INDEX_STRINGS] + offset : "";
}

static const struct index_scope *scope_at(const SymbolIndex *index, guint32 id)
{
	const struct index_scope *scopes = (const void *)index->tables[INDEX_SCOPES];

	return id && id < index->counts[INDEX_SCOPES] ? &scopes[id] : NULL;
}

/* The last row that starts at or before @offset, or else one of zeros. */
static inline const void *row_covering(const SymbolIndex *index, enum index_table table, guint32 offset)
{
	static const struct index_line gap;
	const char *row = index->tables[table];
	gsize count = index->counts[table];

	while (count > 1) {
		const char *middle = row + count / 2 * row_bytes[table];

		row = *(const guint32 *)middle <= offset ? middle : row;
		count -= count / 2;
	}
	return count && *(const guint32 *)row <= offset ? (const void *)row : &gap;
}

guint symbol_index_find(const SymbolIndex *index, guint64 offset, struct symbol_frame frames[static INDEX_MAX_FRAMES])
{
	const struct index_range *symbol = row_covering(index, INDEX_SYMBOLS, offset);
	const struct index_range *range = row_covering(index, INDEX_RANGES, offset);
	const struct index_line *line = row_covering(index, INDEX_LINES, offset);
	const struct index_scope *scope = scope_at(index, range->scope), *caller;
	guint32 file = line->file, number = line->number, start_line;
	guint count = 0;

	if (offset > G_MAXUINT32)
		return 0;

	for (; scope && (caller = scope_at(index, scope->caller)) && caller < scope; scope = caller) {
		if (scope->name && count < INDEX_MAX_FRAMES - 1)
			frames[count++] = (struct symbol_frame){ string_at(index, scope->name),
								 string_at(index, scope->linkage_name),
								 string_at(index, file), number, scope->start_line };
		file = scope->call_file;
		number = scope->call_line;
	}

	start_line = scope ? scope->start_line : 0;

	/* The symbol comes first, so that a function has one name with debug data and without. */
	scope = scope_at(index, symbol->scope) ?: scope;
	if (!scope || !scope->name)
		return 0;
	frames[count++] = (struct symbol_frame){ string_at(index, scope->name), string_at(index, scope->linkage_name),
						 string_at(index, file), number, start_line };
	return count;
}

struct symbol_extent symbol_index_extent(const SymbolIndex *index, guint64 offset)
{
	for (guint table = INDEX_SYMBOLS; table <= INDEX_RANGES && offset <= G_MAXUINT32; table++) {
		const struct index_range *rows = (const void *)index->tables[table],
					 *row = row_covering(index, table, offset);

		if (row->scope && row + 1 < rows + index->counts[table] && row[1].start > offset)
			return (struct symbol_extent){ row->start, row[1].start };
	}
	return (struct symbol_extent){};
}

static void list_file(const SymbolIndex *index, guint32 file, GHashTable *seen, GPtrArray *paths)
{
	if (*string_at(index, file) && g_hash_table_add(seen, GUINT_TO_POINTER(file)))
		g_ptr_array_add(paths, (void *)string_at(index, file));
}

GPtrArray *symbol_index_list_files(const SymbolIndex *index)
{
	const struct index_line *lines = (const void *)index->tables[INDEX_LINES];
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GPtrArray *paths = g_ptr_array_new();

	for (guint32 i = 0; i < index->counts[INDEX_LINES]; i++)
		list_file(index, lines[i].file, seen, paths);
	for (guint32 id = 1; id < index->counts[INDEX_SCOPES]; id++)
		list_file(index, scope_at(index, id)->call_file, seen, paths);
	return paths;
}

const struct index_header *symbol_index_header(const SymbolIndex *index)
{
	return &index->header;
}

const char *symbol_index_problem(const SymbolIndex *index)
{
	return string_at(index, index->header.problem);
}

GBytes *symbol_index_bytes(const SymbolIndex *index)
{
	return index->bytes;
}

void symbol_index_rest(const SymbolIndex *index)
{
	gsize size;
	const void *data = g_bytes_get_data(index->bytes, &size);

	if (index->is_mapped)
		madvise((void *)data, size, MADV_DONTNEED);
}
