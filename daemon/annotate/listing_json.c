// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/listing_json.h"

#include "lib/frame.h"
#include "lib/text.h"

static json_t *shown(const char *text)
{
	g_autofree char *safe = text ? text_for_terminal(text) : NULL;

	return safe ? json_string(safe) : json_null();
}

/* JSON's numbers are not safe past 53 bits, which the kernel's addresses are. */
static json_t *address(guint64 value)
{
	return json_sprintf("%" G_GINT64_MODIFIER "x", value);
}

static json_t *with_share(json_t *object, struct share share)
{
	json_object_set_new(object, "self", json_integer((json_int_t)share.self));
	json_object_set_new(object, "total", json_integer((json_int_t)share.total));
	return object;
}

/* Ids count from 1, and JSON's arrays from 0. */
static json_t *inline_index(guint32 id)
{
	return id ? json_integer(id - 1) : json_null();
}

/* "function" is what to ask for to see it, or null if the profile does not have it. */
static json_t *describe_name(const Listing *listing, const Profile *profile, struct listed_name name)
{
	if (!name.full)
		return json_null();
	return json_pack("{so so}", "name", shown(name.brief), "function",
			 profile_find_string(profile, name.full)
				 ? json_sprintf("%s%s", name.full, listing->is_kernel ? KERNEL_MARK_TEXT : "")
				 : json_null());
}

static json_t *list_files(const Listing *listing)
{
	json_t *files = json_array();

	for (guint i = 0; i < listing->files->len; i++) {
		const struct listed_file *file = &g_array_index(listing->files, struct listed_file, i);

		json_array_append_new(files, json_pack("{so ss? so so sb}", "path", shown(file->path), "origin",
						       file->origin, "found_as", shown(file->found_as), "problem",
						       shown(file->problem), "is_newer", file->is_newer));
	}
	return files;
}

static json_t *list_lines(const Listing *listing)
{
	const struct listed_file *files = (const struct listed_file *)listing->files->data;
	json_t *lines = json_array();
	guint file = 0;

	for (guint i = 0; i < listing->lines->len; i++) {
		const struct listed_line *line = &g_array_index(listing->lines, struct listed_line, i);
		json_t *object;

		file += *line->file && files[file].path != line->file;
		object = json_pack("{so sI ss?}", "file", *line->file ? json_integer(file) : json_null(), "number",
				   (json_int_t)line->number, "text", line->text);
		json_array_append_new(lines, with_share(object, line->share));
	}
	return lines;
}

static json_t *list_inlines(const Listing *listing, const Profile *profile)
{
	json_t *inlines = json_array();

	for (guint32 id = 1; id <= intern_count(listing->inlines); id++) {
		const struct listed_inline *line = listing_inline(listing, id);
		json_t *object = json_pack("{so sI so}", "path", shown(line->file), "number", (json_int_t)line->number,
					   "caller", inline_index(line->caller));

		json_object_update_new(object, describe_name(listing, profile, line->function));
		json_array_append_new(inlines, object);
	}
	return inlines;
}

static json_t *list_instructions(Listing *listing, const Profile *profile)
{
	json_t *instructions = json_array();

	for (guint i = 0; i < listing->instructions->len; i++) {
		const struct listed_instruction *one =
			&g_array_index(listing->instructions, struct listed_instruction, i);
		json_t *object =
			json_pack("{so si so si so so so so}", "address", address(one->address), "size", (int)one->size,
				  "text", shown(one->text), "line", (int)listing_line(listing, one->file, one->number),
				  "inline", inline_index(one->inlined), "jump",
				  one->target_address && !one->is_call ? address(one->target_address) : json_null(),
				  "target", describe_name(listing, profile, one->target), "host",
				  describe_name(listing, profile, one->host));

		json_array_append_new(instructions, with_share(object, one->share));
	}
	return instructions;
}

json_t *listing_json_head(const Listing *listing, const Profile *profile)
{
	const struct binary *binary = profile_binary(profile, listing->binary_id);
	g_autofree char *identity = g_strjoin(" ", listing->binary, profile_string(profile, binary->file_id),
					      profile_string(profile, binary->build_id), NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);

	return with_share(json_pack("{ss# so so}", "id", hash, 12, "path", shown(listing->binary), "build_id",
				    shown(profile_string(profile, binary->build_id))),
			  listing->share);
}

json_t *listing_json(Listing *listing, const Profile *profile)
{
	json_t *object = listing_json_head(listing, profile);

	json_object_update_new(object,
			       json_pack("{so sb ss so so so so so}", "function", shown(listing->function), "is_kernel",
					 listing->is_kernel, "language", listing->language, "code_problem",
					 shown(listing->code_problem), "files", list_files(listing), "lines",
					 list_lines(listing), "inlines", list_inlines(listing, profile), "instructions",
					 list_instructions(listing, profile)));
	return object;
}
