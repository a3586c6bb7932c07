// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/store/clickhouse_block.h"

#include "lib/protobuf.h"

#define MAX_DEPTH 2

struct stream {
	GString *bytes;
	guint64 count;
};

struct column {
	const char *definition;
	guint depth;

	/* For each depth, where its arrays end in the next stream. The values come last. */
	struct stream streams[MAX_DEPTH + 1];
};

struct block {
	guint count;
	struct column columns[];
};

Block *block_create(const char *const *columns)
{
	guint count = g_strv_length((char **)columns);
	Block *block = g_malloc0(sizeof(Block) + count * sizeof(struct column));

	block->count = count;
	for (struct column *column = block->columns; *columns; column++, columns++) {
		column->definition = *columns;
		for (const char *at = *columns; *at; at++)
			column->depth += *at == '(';
		for (guint depth = 0; depth <= column->depth; depth++)
			column->streams[depth].bytes = g_string_new(NULL);
	}
	return block;
}

void block_destroy(Block *block)
{
	for (struct column *column = block->columns; column < block->columns + block->count; column++)
		for (guint depth = 0; depth <= column->depth; depth++)
			g_string_free(column->streams[depth].bytes, TRUE);
	g_free(block);
}

static void append_varint(GString *bytes, guint64 number)
{
	guint8 varint[VARINT_MAX_BYTES];

	g_string_append_len(bytes, (const char *)varint, (gssize)varint_write(varint, number));
}

static void append_string(GString *bytes, const void *data, gsize size)
{
	append_varint(bytes, size);
	g_string_append_len(bytes, data, (gssize)size);
}

static void add_numbers(struct stream *stream, const guint64 *numbers, gsize count)
{
	g_string_append_len(stream->bytes, (const char *)numbers, (gssize)(count * sizeof(*numbers)));
	stream->count += count;
}

static struct stream *values_of(Block *block, guint column)
{
	return &block->columns[column].streams[block->columns[column].depth];
}

void block_add_number(Block *block, guint column, guint64 number)
{
	block_add_numbers(block, column, &number, 1);
}

void block_add_numbers(Block *block, guint column, const guint64 *numbers, gsize count)
{
	add_numbers(values_of(block, column), numbers, count);
}

void block_add_string(Block *block, guint column, const void *data, gsize size)
{
	append_string(values_of(block, column)->bytes, data, size);
	values_of(block, column)->count++;
}

void block_end_array(Block *block, guint column, guint depth)
{
	struct stream *streams = block->columns[column].streams;

	add_numbers(&streams[depth], &streams[depth + 1].count, 1);
}

void block_insert(const Block *block, Call *call, const char *table, const char *all)
{
	guint64 rows = block->columns->streams->count;
	g_autoptr(GBytes) whole = NULL;
	GString *bytes;

	if (!rows)
		return;
	bytes = g_string_new(NULL);
	append_varint(bytes, block->count);
	append_varint(bytes, rows);
	for (const struct column *column = block->columns; column < block->columns + block->count; column++) {
		const char *space = strchr(column->definition, ' ');

		append_string(bytes, column->definition, space - column->definition);
		append_string(bytes, space + 1, strlen(space + 1));
		for (const struct stream *stream = column->streams; stream <= column->streams + column->depth; stream++)
			g_string_append_len(bytes, stream->bytes->str, (gssize)stream->bytes->len);
	}

	whole = g_string_free_to_bytes(bytes);
	call_insert(call, table, all, whole);
}
