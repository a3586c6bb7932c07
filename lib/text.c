// SPDX-License-Identifier: GPL-2.0
#include "lib/text.h"

#include <string.h>

char *text_for_terminal(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *safe = g_string_new(NULL);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		switch (g_unichar_type(character)) {
		case G_UNICODE_CONTROL:
			g_string_append_printf(safe, "\\x%02x", character);
			break;
		case G_UNICODE_FORMAT:
		case G_UNICODE_LINE_SEPARATOR:
		case G_UNICODE_PARAGRAPH_SEPARATOR:
			g_string_append_printf(safe, "\\u%04x", character);
			break;
		default:
			g_string_append_unichar(safe, character);
		}
	}
	return g_string_free(safe, FALSE);
}

static gsize character_width(const char *at)
{
	gunichar character = g_utf8_get_char(at);

	if (g_unichar_iszerowidth(character))
		return 0;
	return g_unichar_iswide(character) ? 2 : 1;
}

char *text_for_csv(const char *text)
{
	g_autofree char *harmless = text_for_terminal(text);
	GString *field = g_string_new(harmless);
	char first = harmless[strspn(harmless, " ")];

	if (first && strchr("=+-@", first))
		g_string_prepend_c(field, '\'');
	/* Some spreadsheets split at semicolons. */
	if (strpbrk(harmless, "\",;")) {
		g_string_replace(field, "\"", "\"\"", 0);
		g_string_append_c(g_string_prepend_c(field, '"'), '"');
	}
	return g_string_free(field, FALSE);
}

gsize text_width(const char *text)
{
	gsize width = 0;

	for (const char *at = text; *at; at = g_utf8_next_char(at))
		width += character_width(at);
	return width;
}

void text_cut(GString *line, gsize width)
{
	const char *at = line->str;

	if (!width || text_width(line->str) <= width)
		return;

	for (gsize used = character_width(at); used < width; used += character_width(at))
		at = g_utf8_next_char(at);
	g_string_truncate(line, at - line->str);
	g_string_append(line, "…");
}

int text_compare_pointers(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}
