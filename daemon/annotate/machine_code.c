// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/machine_code.h"

#include "lib/short_name.h"

#define MAX_FUNCTION_BYTES (4U << 20)

struct walk {
	Listing *listing;
	Disassembler *disassembler;
	const SymbolIndex *index;
	const struct sampled_place *next, *end; /* those that no instruction has taken yet */
};

static const char *keep_name(Listing *listing, const struct symbol_frame *frame)
{
	g_autofree char *name = short_name(frame->name, frame->linkage_name);

	return g_string_chunk_insert_const(listing->texts, name);
}

static const char *name_target(const struct walk *walk, guint64 target, struct symbol_extent own)
{
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	guint count = target > own.start && target < own.end ? 0 : symbol_index_find(walk->index, target, frames);

	return count ? keep_name(walk->listing, &frames[count - 1]) : NULL;
}

static void add_instruction(struct walk *walk, guint64 offset, const struct instruction *decoded,
			    struct symbol_extent own)
{
	Listing *listing = walk->listing;
	struct listed_instruction listed = { .address = decoded->address };
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	guint count = symbol_index_find(walk->index, offset, frames), depth = 0;
	g_autofree char *file = NULL;

	for (; walk->next < walk->end && walk->next->offset < offset + decoded->size; walk->next++) {
		listed.share.self += walk->next->share.self;
		listed.share.total += walk->next->share.total;
	}
	while (depth < count && !g_str_equal(frames[depth].name, listing->function))
		depth++;
	if (depth == count && !listed.share.total)
		return;

	/* As the profile spells it. */
	file = g_utf8_make_valid(depth < count ? frames[depth].file : "", -1);
	listed.file = g_string_chunk_insert_const(listing->texts, file);
	listed.number = depth < count ? frames[depth].line : 0;
	listed.text = g_string_chunk_insert_const(listing->texts, decoded->text);
	listed.inlined = depth ? keep_name(listing, &frames[0]) : NULL;
	listed.target = decoded->target_distance ? name_target(walk, offset + decoded->target_distance, own) : NULL;
	g_array_append_val(listing->instructions, listed);
	listing_line(listing, listed.file, listed.number);
}

/* A sample that stopped in the function shows where an instruction starts, which mends decoding that has gone astray.
 */
static guint64 next_boundary(const struct walk *walk, guint64 offset, guint64 end)
{
	for (const struct sampled_place *place = walk->next; place < MIN(walk->end, walk->next + 16); place++)
		if (place->offset > offset && place->share.self)
			return MIN(place->offset, end);
	return end;
}

void machine_code_list(Listing *listing, Disassembler *disassembler, const SymbolIndex *index, const GArray *places)
{
	const struct sampled_place *all = (const struct sampled_place *)places->data;
	struct walk walk = { listing, disassembler, index, all, all + places->len };
	struct instruction decoded;

	while (walk.next < walk.end) {
		const struct sampled_place *first = walk.next;
		struct symbol_extent own = symbol_index_extent(index, first->offset);

		own.end = MIN(own.end, own.start + MAX_FUNCTION_BYTES);
		for (guint64 at = own.start;
		     at < own.end && disassembler_read(disassembler, at, next_boundary(&walk, at, own.end), &decoded);
		     at += decoded.size)
			add_instruction(&walk, at, &decoded, own);
		while (walk.next < walk.end && (walk.next == first || walk.next->offset < own.end))
			walk.next++;
	}
}
