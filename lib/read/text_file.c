// SPDX-License-Identifier: GPL-2.0
#include "lib/read/text_file.h"

#include <string.h>

#include "lib/error.h"
#include "lib/read/input.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static guint line_of(const char *text, const char *place)
{
	guint line = 1;

	for (; text < place; text++)
		line += *text == '\n';
	return line;
}

char *text_file_read(const char *path, GError **error)
{
	g_autoptr(Input) input = input_open(path, error);
	gsize size = 0;
	const char *bytes = input ? (const char *)input_peek(input, TEXT_FILE_MAX_BYTES + 1, &size) : NULL;

	return input && input_check(input, error) ? text_file_decode(path, bytes, size, error) : NULL;
}

char *text_file_decode(const char *path, const char *bytes, gsize size, GError **error)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) parts = NULL;
	const char *invalid;

	if (size > TEXT_FILE_MAX_BYTES) {
		error_usage(error, "%s is larger than the limit of %u MiB", path, TEXT_FILE_MAX_BYTES >> 20);
		return NULL;
	}
	if (size && !g_utf8_validate_len(bytes, size, &invalid)) {
		error_usage(error, "%s:%u: this is not UTF-8 text; save the file as UTF-8", path,
			    line_of(bytes, invalid));
		return NULL;
	}

	/* Text that is pasted from a web page has no-break spaces, which would pass unseen as part of a name. */
	text = g_strndup(size ? bytes : "", size);
	parts = g_strsplit(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0),
			   NO_BREAK_SPACE, -1);
	return g_strjoinv(" ", parts);
}
