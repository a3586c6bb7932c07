// SPDX-License-Identifier: GPL-2.0
#include "lib/format/columns.h"

#include <string.h>

#define MAGIC	  "KSC1"
#define ALIGNMENT 8

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static const struct {
	const char *name;
	gsize bytes;
} types[] = {
	[COLUMN_U8] = { "u8", sizeof(guint8) },
	[COLUMN_U32] = { "u32", sizeof(guint32) },
	[COLUMN_F64] = { "f64", sizeof(double) },
};

static void write_padded(const void *data, gsize bytes, FILE *out)
{
	if (bytes)
		fwrite(data, 1, bytes, out);
	fwrite((const char[ALIGNMENT]){ 0 }, 1, -bytes % ALIGNMENT, out);
}

void columns_write(json_t *head, const struct column *columns, gsize count, FILE *out)
{
	json_t *list = json_array();
	g_autofree char *text = NULL;
	guint32 length;

	for (const struct column *column = columns; column < columns + count; column++)
		json_array_append_new(list, json_pack("{ss ss sI}", "name", column->name, "type",
						      types[column->type].name, "count", (json_int_t)column->count));
	json_object_set_new(head, "columns", list);
	text = json_dumps(head, JSON_COMPACT);
	length = strlen(text);

	fputs(MAGIC, out);
	fwrite(&length, sizeof(length), 1, out);
	write_padded(text, length, out);
	for (const struct column *column = columns; column < columns + count; column++)
		write_padded(column->numbers, column->count * types[column->type].bytes, out);
}
