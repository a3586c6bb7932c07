/* SPDX-License-Identifier: GPL-2.0 */
/* printf()'s formats. No part of one is handed to the C library's printf(). */
#pragma once

#include <glib.h>

/* Some text, and then a value. A format's last has only the text. */
struct script_conversion {
	char *before;
	char letter;
	guint8 bytes; /* of a number */
	gboolean is_left, pads_with_zeros, is_alternate;
	char plus; /* what stands before a number that is not negative, or 0 */
	gint width;
	gint precision; /* -1 if there is none */
};

/* An array of struct script_conversion. */
GArray *script_format_parse(const char *text, GError **error);

void script_format_number(GString *out, const struct script_conversion *conversion, guint64 number);
void script_format_text(GString *out, const struct script_conversion *conversion, const char *text);

/* As strftime() does, with %f for microseconds. */
char *script_format_time(const char *format, gint64 unix_ns);
