// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/listing_text.h"

#include <string.h>

#include "lib/text.h"
#include "lib/view.h"

#define MAX_SOURCE_COLUMNS 72
#define MIN_SOURCE_COLUMNS 20
#define HEADING		   "   self   total   line  "

struct page {
	Listing *listing;
	FILE *out;
	gsize width;
	gsize left_columns;
	const struct listed_line *last; /* that was printed */
};

static void append_share(GString *row, const Listing *listing, guint64 value)
{
	if (value)
		g_string_append_printf(row, "%6.2f%% ", amount_percent(value, listing->share.total));
	else
		g_string_append(row, "        ");
}

static void append_safely(GString *row, const char *before, const char *text)
{
	g_autofree char *safe = text ? text_for_terminal(text) : NULL;

	if (safe)
		g_string_append_printf(row, "%s%s", before, safe);
}

static GString *describe_line(const Listing *listing, const struct listed_line *line, gboolean with_share)
{
	GString *row = g_string_new(NULL);

	append_share(row, listing, with_share ? line->share.self : 0);
	append_share(row, listing, with_share ? line->share.total : 0);
	if (line->number)
		g_string_append_printf(row, "%6u  ", line->number);
	else
		g_string_append(row, "     ?  ");
	return g_string_append(row, line->text ?: "");
}

static void begin_right_side(const struct page *page, GString *row)
{
	text_cut(row, page->left_columns);
	g_string_append_printf(row, "%*s | ", (int)(page->left_columns - text_width(row->str)), "");
}

static void print_row(const struct page *page, GString *row)
{
	text_cut(row, page->width);
	fprintf(page->out, "%s\n", g_strchomp(row->str));
}

static void print_pair(const struct page *page, GString *row, const struct listed_instruction *instruction)
{
	if (page->listing->instructions->len)
		begin_right_side(page, row);
	if (instruction) {
		append_share(row, page->listing, instruction->share.total);
		g_string_append_printf(row, "%8" G_GINT64_MODIFIER "x", instruction->address);
		append_safely(row, "  ", instruction->text);
		append_safely(row, " -> ", instruction->target.brief);
		if (instruction->inlined)
			append_safely(row, "  ; ", listing_inline(page->listing, instruction->inlined)->function.brief);
	}
	print_row(page, row);
	g_string_free(row, TRUE);
}

/* Names the file, where that changes. */
static void move_to(struct page *page, const struct listed_line *line)
{
	g_autofree char *file = text_for_terminal(line->file);

	if (*file && (!page->last || page->last->file != line->file))
		fprintf(page->out, "%s:\n", file);
	page->last = line;
}

static const struct listed_line *line_of(Listing *listing, const struct listed_instruction *instruction)
{
	return &g_array_index(listing->lines, struct listed_line,
			      listing_line(listing, instruction->file, instruction->number));
}

/* A line that comes again has its share only the first time, so that the column adds up. */
static void print_by_address(struct page *page)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	Listing *listing = page->listing;

	for (guint i = 0; i < listing->instructions->len; i++) {
		const struct listed_instruction *instruction =
			&g_array_index(listing->instructions, struct listed_instruction, i);
		const struct listed_line *line = line_of(listing, instruction);
		GString *row = describe_line(listing, line, g_hash_table_add(seen, (void *)line));

		if (page->last && page->last == line)
			g_string_truncate(row, 0);
		move_to(page, line);
		print_pair(page, row, instruction);
	}
}

static int compare_by_line(const void *left, const void *right)
{
	const struct listed_instruction *a = left, *b = right;

	return strcmp(a->file, b->file) ?: (a->number > b->number) - (a->number < b->number);
}

static void print_by_line(struct page *page)
{
	Listing *listing = page->listing;
	g_autoptr(GArray) sorted = g_array_copy(listing->instructions);
	const struct listed_instruction *next = (const struct listed_instruction *)sorted->data;
	guint left = sorted->len;

	g_array_sort(sorted, compare_by_line);
	for (guint i = 0; i < listing->lines->len; i++) {
		const struct listed_line *line = &g_array_index(listing->lines, struct listed_line, i);
		GString *row = describe_line(listing, line, TRUE);

		if (line->text && page->last && page->last->file == line->file && page->last->number + 1 < line->number)
			print_pair(page, g_string_new("                   ..."), NULL);
		move_to(page, line);
		for (; left && line_of(listing, next) == line; left--)
			print_pair(page, g_steal_pointer(&row) ?: g_string_new(NULL), next++);
		if (row)
			print_pair(page, row, NULL);
	}
}

static gsize measure_left_side(const Listing *listing, gsize width)
{
	gsize limit =
		width ? MAX(width / 2, MIN_SOURCE_COLUMNS + strlen(HEADING)) : MAX_SOURCE_COLUMNS + strlen(HEADING);
	gsize columns = strlen(HEADING "source");

	for (guint i = 0; i < listing->lines->len; i++) {
		g_autoptr(GString) row =
			describe_line(listing, &g_array_index(listing->lines, struct listed_line, i), FALSE);

		columns = MAX(columns, text_width(row->str));
	}
	return MIN(columns, limit);
}

void listing_print(Listing *listing, gboolean by_address, gsize width, FILE *out)
{
	struct page page = { listing, out, width, measure_left_side(listing, width), NULL };
	g_autoptr(GString) heading = g_string_new(HEADING "source");

	if (listing->instructions->len) {
		begin_right_side(&page, heading);
		g_string_append(heading, "  total  address  instruction");
	}
	print_row(&page, heading);

	if (by_address && listing->instructions->len)
		print_by_address(&page);
	else
		print_by_line(&page);
}
