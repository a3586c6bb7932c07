// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/listing.h"

#include <string.h>

#include "lib/sum.h"

Listing *listing_create(void)
{
	Listing *listing = g_new0(Listing, 1);

	listing->places = g_array_new(FALSE, FALSE, sizeof(struct sampled_place));
	listing->lines = g_array_new(FALSE, FALSE, sizeof(struct listed_line));
	listing->files = g_array_new(FALSE, FALSE, sizeof(struct listed_file));
	listing->instructions = g_array_new(FALSE, FALSE, sizeof(struct listed_instruction));
	listing->inlines = intern_create();
	listing->texts = g_string_chunk_new(4096);
	return listing;
}

void listing_destroy(Listing *listing)
{
	g_array_unref(listing->places);
	g_array_unref(listing->lines);
	g_array_unref(listing->files);
	g_array_unref(listing->instructions);
	intern_destroy(listing->inlines);
	g_string_chunk_free(listing->texts);
	g_free(listing);
}

const char *listing_keep(Listing *listing, const char *text)
{
	return text ? g_string_chunk_insert_const(listing->texts, text) : NULL;
}

guint listing_line(Listing *listing, const char *file, guint32 number)
{
	guint low = 0, high = listing->lines->len;

	while (low < high) {
		guint middle = (low + high) / 2;
		const struct listed_line *line = &g_array_index(listing->lines, struct listed_line, middle);

		if (line->file == file && line->number == number)
			return middle;
		if (line->file == file ? line->number < number : strcmp(line->file, file) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	g_array_insert_vals(listing->lines, low, &(struct listed_line){ .file = file, .number = number }, 1);
	return low;
}

const struct listed_inline *listing_inline(const Listing *listing, guint32 id)
{
	return intern_key(listing->inlines, id, NULL);
}

void share_add(struct share *sum, struct share share)
{
	sum_add(&sum->self, share.self);
	sum_add(&sum->total, share.total);
}
