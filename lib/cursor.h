/* SPDX-License-Identifier: GPL-2.0 */
/* Reads untrusted little-endian bytes. Past the end every read gives 0, and the cursor stays failed. */
#pragma once

#include <glib.h>
#include <string.h>

struct cursor {
	const guint8 *at, *end;
	gboolean failed;
};

static inline gboolean cursor_has_more(const struct cursor *cursor)
{
	return cursor->at < cursor->end;
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = TRUE;
}

/* The next @size bytes, as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, guint64 size)
{
	const guint8 *start = cursor->at;

	if (size > (gsize)(cursor->end - start)) {
		cursor_fail(cursor);
		return *cursor;
	}
	cursor->at += size;
	return (struct cursor){ start, cursor->at, cursor->failed };
}

/* @size is from 1 to 8. */
static inline guint64 cursor_unsigned(struct cursor *cursor, guint size)
{
	struct cursor bytes = cursor_take(cursor, size);
	guint64 value = 0;

	if (!bytes.failed)
		memcpy(&value, bytes.at, size);
	return value;
}

static inline gint64 sign_extend(guint64 value, guint bits)
{
	return bits < 64 ? (gint64)(value << (64 - bits)) >> (64 - bits) : (gint64)value;
}

static inline gint64 cursor_signed(struct cursor *cursor, guint size)
{
	return sign_extend(cursor_unsigned(cursor, size), 8 * size);
}

static inline guint64 cursor_leb128(struct cursor *cursor, gboolean is_signed)
{
	guint64 value = 0;

	for (guint bits = 0; bits < 64; bits += 7) {
		guint64 byte = cursor_unsigned(cursor, 1);

		value |= (byte & 0x7f) << bits;
		if (byte < 0x80)
			return is_signed ? (guint64)sign_extend(value, bits + 7) : value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline guint64 cursor_uleb128(struct cursor *cursor)
{
	return cursor_leb128(cursor, FALSE);
}

/* In two's complement, so that arithmetic on any input is defined. */
static inline guint64 cursor_sleb128(struct cursor *cursor)
{
	return cursor_leb128(cursor, TRUE);
}
