// SPDX-License-Identifier: GPL-2.0
#include "daemon/python/line_table.h"

#define CODE_UNIT_BYTES 2

/* An entry's first byte has this bit, a form in the next four, and in the last three how many units it covers. */
#define ENTRY_BEGINS 0x80

enum form {
	FORM_ONE_LINE = 10, /* and the next two: the line moves by 0, 1 or 2; in lower forms it stays */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_PLACE = 15,
};

/* Six bits a byte, lowest first, with the sign in the very lowest. */
static guint32 read_line_change(struct cursor *table)
{
	guint32 value = 0, byte = 0x40;

	for (guint bits = 0; (byte & 0x40) && bits < 32; bits += 6) {
		byte = cursor_unsigned(table, 1);
		value |= (byte & 0x3f) << bits;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

guint32 python_line_find(struct cursor table, gint32 first_line, guint32 offset)
{
	guint32 line = first_line, end = 0;

	/* Before 3.13, a frame that has not begun points just before its code. */
	if (offset == (guint32)-CODE_UNIT_BYTES)
		return MAX(first_line, 0);

	while (cursor_has_more(&table)) {
		guint first = cursor_unsigned(&table, 1), form = first >> 3 & 0xf;

		if (!(first & ENTRY_BEGINS))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_line_change(&table);
		else if (form >= FORM_ONE_LINE && form != FORM_NO_PLACE)
			line += form - FORM_ONE_LINE;

		end += ((first & 7) + 1) * CODE_UNIT_BYTES;
		if (offset < end)
			return form == FORM_NO_PLACE || table.failed || line > G_MAXINT32 ? 0 : line;
	}
	return 0;
}
