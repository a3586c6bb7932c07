// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/source_lines.h"

#include <string.h>

#include "lib/error.h"
#include "lib/read/text_file.h"
#include "lib/text.h"

#define TAB_COLUMNS    4
#define MAX_LINE_BYTES 500
#define MAX_FILES      32
/* Past this many, no more lines are added for context. */
#define MAX_LINES 50000

static const char *keep_text(Listing *listing, const char *start, gsize length)
{
	g_autofree char *raw = g_strndup(start, MIN(length, MAX_LINE_BYTES));
	g_auto(GStrv) pieces = g_strsplit(g_strchomp(raw), "\t", -1);
	g_autoptr(GString) text = g_string_new(NULL);

	for (char **piece = pieces; *piece; piece++) {
		g_autofree char *safe = text_for_terminal(*piece);

		if (piece > pieces)
			g_string_append_printf(text, "%*s", (int)(TAB_COLUMNS - text_width(text->str) % TAB_COLUMNS),
					       "");
		g_string_append(text, safe);
	}
	return listing_keep(listing, g_string_append(text, length > MAX_LINE_BYTES ? "…" : "")->str);
}

/* Appends the lines from @next up to @end, which are of one file, and those around them. */
static void add_lines(Listing *listing, const struct listed_line *next, const struct listed_line *end, const char *text,
		      guint32 context)
{
	const char *file = next->file;
	guint64 shown_until = 0;

	if (!next->number)
		g_array_append_vals(listing->lines, next++, 1);
	text += g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

	for (guint32 number = 1; *text && (next < end || number <= shown_until); number++) {
		struct listed_line line = { .file = file, .number = number };
		gboolean has_code = next < end && next->number == number;
		gboolean is_near = number <= shown_until || (next < end && next->number - number <= context);
		gsize length = strcspn(text, "\r\n");

		if (has_code) {
			line = *next++;
			shown_until = (guint64)number + context;
		}
		if (has_code || (is_near && listing->lines->len < MAX_LINES)) {
			line.text = keep_text(listing, text, length);
			g_array_append_val(listing->lines, line);
		}
		text += length;
		text += *text == '\r' && text[1] == '\n' ? 2 : *text != '\0';
	}
	g_array_append_vals(listing->lines, next, end - next);
}

static void add_file(Listing *listing, const Profile *profile, Materials *materials, const char *path,
		     SourceFile *source)
{
	struct listed_file file = { .path = path };
	g_autoptr(GError) error = NULL;

	if (listing->files->len >= MAX_FILES)
		error_failed(&error, "only %d files of one function are read", MAX_FILES);
	else
		materials->read_source(materials, profile, listing->binary_id, path, source, &error);

	if (error) {
		file.problem = listing_keep(listing, error->message);
	} else {
		file.origin = source->origin;
		file.found_as = listing_keep(listing, source->found_as);
		file.is_newer = profile->start_unix_ns && source->modified_unix_ns > profile->start_unix_ns;
	}
	g_array_append_val(listing->files, file);
}

void source_lines_list(Listing *listing, const Profile *profile, Materials *materials, guint32 context)
{
	g_autoptr(GArray) with_code = g_array_copy(listing->lines);
	const struct listed_line *first = (const struct listed_line *)with_code->data, *end = first + with_code->len;

	g_array_set_size(listing->lines, 0);
	for (const struct listed_line *after = first; first < end; first = after) {
		g_auto(SourceFile) source = { 0 };

		while (after < end && after->file == first->file)
			after++;
		if (*first->file)
			add_file(listing, profile, materials, first->file, &source);
		add_lines(listing, first, after, source.text ?: "", context);
	}
}
