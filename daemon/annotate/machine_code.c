// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/machine_code.h"

#include "daemon/annotate/disassembler.h"
#include "lib/error.h"
#include "lib/short_name.h"

#define MAX_FUNCTION_MIB 4
/* Past this many, only those with samples are listed. */
#define MAX_INSTRUCTIONS 50000

struct walk {
	Listing *listing;
	Disassembler *disassembler;
	struct code_indexes indexes;
	guint64 base;				/* the offset in the file from which places count */
	const struct sampled_place *next, *end; /* those that no instruction has taken yet */
};

/* As the profile spells it. */
static const char *keep_valid(Listing *listing, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	return listing_keep(listing, valid);
}

static struct listed_name keep_name(Listing *listing, const struct symbol_frame *frame)
{
	g_autofree char *brief = short_name(frame->name, frame->linkage_name);

	return (struct listed_name){ keep_valid(listing, frame->name), keep_valid(listing, brief) };
}

static struct listed_name name_target(const struct walk *walk, guint64 target, struct symbol_extent own)
{
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	guint count;

	if (target > own.start && target < own.end)
		return (struct listed_name){};
	count = symbol_index_find(walk->indexes.best, target, frames);
	if (!count && walk->indexes.other)
		count = symbol_index_find(walk->indexes.other, target, frames);
	return count ? keep_name(walk->listing, &frames[count - 1]) : (struct listed_name){};
}

static guint32 add_inlines(Listing *listing, const struct symbol_frame *frames, guint count)
{
	guint32 id = 0;

	while (count--) {
		struct listed_inline line = { keep_name(listing, &frames[count]),
					      keep_valid(listing, frames[count].file), frames[count].line, id };

		id = intern_add(listing->inlines, &line, sizeof(line));
	}
	return id;
}

static void add_instruction(struct walk *walk, guint64 offset, const struct instruction *decoded,
			    struct symbol_extent own)
{
	Listing *listing = walk->listing;
	struct listed_instruction listed = { .address = decoded->address,
					     .size = decoded->size,
					     .is_call = decoded->is_call };
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	guint count = symbol_index_find(walk->indexes.best, offset, frames), depth = 0;

	for (; walk->next < walk->end && walk->base + walk->next->offset < offset + decoded->size; walk->next++)
		share_add(&listed.share, walk->next->share);
	while (depth < count && !g_str_equal(frames[depth].name, listing->function))
		depth++;
	if (depth == count && !listed.share.total)
		return;
	if (listing->instructions->len >= MAX_INSTRUCTIONS && !listed.share.total) {
		listing->code_problem = "past the first " G_STRINGIFY(
			MAX_INSTRUCTIONS) " instructions, only those with samples are listed";
		return;
	}

	listed.file = keep_valid(listing, depth < count ? frames[depth].file : "");
	listed.number = depth < count ? frames[depth].line : 0;
	listed.text = listing_keep(listing, decoded->text);
	listed.inlined = add_inlines(listing, frames, depth);
	if (depth + 1 < count)
		listed.host = keep_name(listing, &frames[count - 1]);
	if (decoded->target_distance) {
		listed.target_address = decoded->address + decoded->target_distance;
		listed.target = name_target(walk, offset + decoded->target_distance, own);
	}
	g_array_append_val(listing->instructions, listed);
	listing_line(listing, listed.file, listed.number);
}

/*
 * A sample that stopped in the function shows where an instruction starts, which mends decoding that has gone astray.
 * One in a call's last byte shows nothing: it is a caller's, whose callee a schema has removed.
 */
static gboolean decode(const struct walk *walk, guint64 offset, guint64 end, struct instruction *decoded)
{
	if (!disassembler_read(walk->disassembler, offset, end, decoded))
		return FALSE;

	for (const struct sampled_place *place = walk->next;
	     place < walk->end && walk->base + place->offset < offset + decoded->size - decoded->is_call; place++)
		if (walk->base + place->offset > offset && place->share.self)
			return disassembler_read(walk->disassembler, offset, walk->base + place->offset, decoded);
	return TRUE;
}

static void add_instructions(struct walk *walk)
{
	struct instruction decoded;

	while (walk->next < walk->end) {
		const struct sampled_place *first = walk->next;
		struct symbol_extent own = symbol_index_extent(walk->indexes.best, walk->base + first->offset);
		guint64 end = MIN(own.end, own.start + (MAX_FUNCTION_MIB << 20));

		for (guint64 at = own.start; at < end && decode(walk, at, own.end, &decoded); at += decoded.size)
			add_instruction(walk, at, &decoded, own);
		if (end < own.end)
			walk->listing->code_problem =
				"only the first " G_STRINGIFY(MAX_FUNCTION_MIB) " MiB of a function are disassembled";
		while (walk->next < walk->end && (walk->next == first || walk->base + walk->next->offset < own.end))
			walk->next++;
	}
}

static gboolean disassemble(Listing *listing, Profile *profile, Materials *materials, GError **error)
{
	const struct sampled_place *places = (const struct sampled_place *)listing->places->data;
	struct walk walk = { .listing = listing, .next = places, .end = places + listing->places->len };
	int fd = materials->open_code(materials, profile, listing->binary_id, &walk.indexes, error);
	g_autoptr(Disassembler) disassembler = fd < 0 ? NULL : disassembler_create(fd);

	if (!disassembler)
		return fd >= 0 && error_failed(error, "it is not for x86 or arm64");

	walk.disassembler = disassembler;
	walk.base = listing->is_kernel ? symbol_index_header(walk.indexes.best)->kernel_text : 0;
	add_instructions(&walk);
	return listing->instructions->len ||
	       error_failed(error, "it is a kernel module, or its symbols do not say where the function is");
}

void machine_code_list(Listing *listing, Profile *profile, Materials *materials)
{
	const struct binary *binary = profile_binary(profile, listing->binary_id);
	g_autoptr(GError) error = NULL;

	if ((!binary->file_id && !binary->build_id) || disassemble(listing, profile, materials, &error))
		return;
	g_prefix_error(&error, "there is no disassembly of %s: ", listing->binary);
	listing->code_problem = listing_keep(listing, error->message);
}
