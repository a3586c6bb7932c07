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
	[COLUMN_U16] = { "u16", sizeof(guint16) },
	[COLUMN_U32] = { "u32", sizeof(guint32) },
	[COLUMN_F64] = { "f64", sizeof(double) },
};

struct column column_narrow(const char *name, guint32 *numbers, gsize count)
{
	guint8 *bytes = (guint8 *)numbers;
	guint32 bits = 0;

	for (gsize i = 0; i < count; i++)
		bits |= numbers[i];
	if (bits > G_MAXUINT16)
		return (struct column){ name, COLUMN_U32, numbers, count };

	for (gsize i = 0; i < count; i++) {
		guint16 number = numbers[i];

		if (bits > G_MAXUINT8)
			memcpy(bytes + i * sizeof(number), &number, sizeof(number));
		else
			bytes[i] = number;
	}
	return (struct column){ name, bits > G_MAXUINT8 ? COLUMN_U16 : COLUMN_U8, numbers, count };
}

gsize column_bytes(const struct column *column)
{
	return column->count * types[column->type].bytes;
}

json_t *columns_describe(const struct column *columns, gsize count)
{
	json_t *list = json_array();

	for (const struct column *column = columns; column < columns + count; column++)
		json_array_append_new(list, json_pack("{ss ss sI}", "name", column->name, "type",
						      types[column->type].name, "count", (json_int_t)column->count));
	return list;
}

static void write_padded(const void *data, gsize bytes, FILE *out)
{
	if (bytes)
		fwrite(data, 1, bytes, out);
	fwrite((const char[ALIGNMENT]){ 0 }, 1, -bytes % ALIGNMENT, out);
}

void columns_write(json_t *head, const struct column *columns, gsize count, FILE *out)
{
	g_autofree char *text = NULL;
	guint32 length;

	json_object_set_new(head, "columns", columns_describe(columns, count));
	text = json_dumps(head, JSON_COMPACT);
	length = strlen(text);

	fputs(MAGIC, out);
	fwrite(&length, sizeof(length), 1, out);
	write_padded(text, length, out);
	for (const struct column *column = columns; column < columns + count; column++)
		write_padded(column->numbers, column_bytes(column), out);
}
