// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/annotation.h"

#include <string.h>

#include "daemon/annotate/function_choice.h"
#include "daemon/annotate/machine_code.h"
#include "lib/error.h"
#include "lib/frame.h"
#include "lib/sum.h"

/* Lines without code that are shown before and after one that has some. */
#define CONTEXT_LINES 2

/* A location in the function. */
struct hit {
	const struct location *location;
	const struct line *line; /* the function's own, whatever was inlined there */
	struct share share;
};

static void share_add(struct share *sum, struct share share)
{
	sum_add(&sum->self, share.self);
	sum_add(&sum->total, share.total);
}

/* By line id: the innermost of it and its callers that is in @function, or 0. */
static guint32 *find_own_lines(const Profile *profile, const char *function)
{
	guint32 *own = g_new0(guint32, intern_count(profile->lines) + 1);
	guint32 name = profile_find_string(profile, function);

	for (guint32 id = 1; id <= intern_count(profile->lines); id++) {
		const struct line *line = profile_line(profile, id);

		own[id] = profile_function(profile, line->function)->name == name ? id : own[line->caller];
	}
	return own;
}

static int compare_hits(const void *left, const void *right)
{
	const struct location *a = ((const struct hit *)left)->location, *b = ((const struct hit *)right)->location;

	if (a->binary != b->binary)
		return a->binary < b->binary ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Sorted by binary and offset. */
static GArray *find_hits(const Profile *profile, const struct annotation_request *request, const char *function)
{
	g_autofree guint32 *own = find_own_lines(profile, function);
	g_autofree guint32 *innermost = g_new0(guint32, intern_count(profile->stacks) + 1);
	g_autofree struct share *shares = g_new0(struct share, intern_count(profile->locations) + 1);
	GArray *hits = g_array_new(FALSE, FALSE, sizeof(struct hit));

	for (guint32 id = 1; id <= intern_count(profile->stacks); id++) {
		const struct stack *stack = profile_stack(profile, id);

		innermost[id] = own[profile_location(profile, stack->location)->line] ? id : innermost[stack->caller];
	}
	for (guint i = 0; i < request->series->entries->len; i++) {
		const struct entry *entry = &g_array_index(request->series->entries, struct entry, i);
		guint64 value = request->measure == MEASURE_SAMPLES ? entry->samples : entry->weight;
		guint32 frame = innermost[entry->stack];

		share_add(&shares[profile_stack(profile, frame)->location],
			  (struct share){ frame == entry->stack ? value : 0, value });
	}

	for (guint32 id = 1; id <= intern_count(profile->locations); id++) {
		const struct location *location = profile_location(profile, id);
		struct hit hit = { location, profile_line(profile, own[location->line]), shares[id] };

		if (hit.share.total)
			g_array_append_val(hits, hit);
	}
	g_array_sort(hits, compare_hits);
	return hits;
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

static G_GNUC_PRINTF(2, 3) void add_notice(Profile *profile, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	profile_add_notice(profile, text);
}

static void add_instructions(Listing *listing, Profile *profile, Offline *binaries, const struct hit *hits, guint count)
{
	guint32 id = hits->location->binary;
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct sampled_place));
	const SymbolIndex *index = offline_index(binaries, profile, id);
	int fd = index ? offline_open(binaries, profile, id) : -1;
	g_autoptr(Disassembler) disassembler = fd < 0 ? NULL : disassembler_create(fd);

	for (guint i = 0; disassembler && i < count; i++) {
		guint32 base = hits[i].location->kind == FRAME_KERNEL ? symbol_index_header(index)->kernel_text : 0;
		struct sampled_place place = { base + hits[i].location->offset, hits[i].share };

		g_array_append_val(places, place);
	}

	if (disassembler)
		machine_code_list(listing, disassembler, index, places);
	else if (fd >= 0)
		add_notice(profile, "%s is not for x86 or arm64, so there is no disassembly", listing->binary);
	else if (profile_binary(profile, id)->file_id || profile_binary(profile, id)->build_id)
		add_notice(
			profile,
			"the build of %s that was sampled is not here, so there is no disassembly; --symbols names a "
			"folder that has it",
			listing->binary);
}

static void add_text_around(Listing *listing, const struct listed_line *center, char **texts, guint32 count)
{
	guint32 first = MAX(center->number, CONTEXT_LINES + 1) - CONTEXT_LINES;

	for (guint32 number = first; center->number && number <= MIN(count, center->number + CONTEXT_LINES); number++) {
		guint at = listing_line(listing, center->file, number);

		g_array_index(listing->lines, struct listed_line, at).text =
			g_string_chunk_insert_const(listing->texts, g_strchomp(texts[number - 1]));
	}
}

static void add_source(Listing *listing, Profile *profile, const struct source_policy *policy)
{
	g_autoptr(GArray) with_code = g_array_copy(listing->lines);
	const struct listed_line *line = (const struct listed_line *)with_code->data, *end = line + with_code->len;

	while (line < end) {
		g_autoptr(GError) error = NULL;
		struct source_file source = {};
		const char *path = line->file;
		guint32 count =
			*path && source_file_read(policy, path, &source, &error) ? g_strv_length(source.lines) : 0;

		if (error)
			add_notice(profile, "the source %s is not shown: %s", path, error->message);
		else if (profile->start_unix_ns && source.modified_unix_ns > profile->start_unix_ns)
			add_notice(profile, "the source %s is newer than the profile, so its lines may have moved",
				   path);
		for (; line < end && line->file == path; line++)
			add_text_around(listing, line, source.lines, count);
		g_strfreev(source.lines);
	}
}

static Listing *create_listing(const Profile *profile, const char *function, const struct hit *hits, guint count)
{
	Listing *listing = g_new0(Listing, 1);

	listing->texts = g_string_chunk_new(4096);
	listing->function = g_string_chunk_insert(listing->texts, function);
	listing->binary = g_string_chunk_insert(listing->texts, frame_binary_name(profile, hits->location));
	listing->lines = g_array_new(FALSE, FALSE, sizeof(struct listed_line));
	listing->instructions = g_array_new(FALSE, FALSE, sizeof(struct listed_instruction));

	for (const struct hit *hit = hits; hit < hits + count; hit++) {
		const char *file = profile_string(profile, profile_function(profile, hit->line->function)->file);
		guint at = listing_line(listing, g_string_chunk_insert_const(listing->texts, file), hit->line->number);

		share_add(&g_array_index(listing->lines, struct listed_line, at).share, hit->share);
		share_add(&listing->share, hit->share);
	}
	return listing;
}

static void destroy_listing(void *data)
{
	Listing *listing = data;

	g_array_unref(listing->lines);
	g_array_unref(listing->instructions);
	g_string_chunk_free(listing->texts);
	g_free(listing);
}

static int compare_listings(const void *left, const void *right)
{
	const Listing *a = *(Listing *const *)left, *b = *(Listing *const *)right;

	return (a->share.total < b->share.total) - (a->share.total > b->share.total);
}

/* Only the function's own binaries are read, unless no frame has its name yet, as in a raw recording. */
static char *choose_and_name(Profile *profile, const struct annotation_request *request, GError **error)
{
	g_autoptr(GError) first_error = NULL;
	g_autofree char *function = function_choose(profile, request->function, &first_error);
	g_autoptr(GArray) hits = function ? find_hits(profile, request, function) : NULL;

	if (g_error_matches(first_error, KSTROBE_ERROR, KSTROBE_ERROR_FAILED))
		offline_index_all(request->binaries, profile);
	for (guint i = 0; hits && i < hits->len; i++)
		offline_index(request->binaries, profile, g_array_index(hits, struct hit, i).location->binary);
	offline_name(request->binaries, profile);
	return function_choose(profile, request->function, error);
}

GPtrArray *annotation_create(Profile *profile, const struct annotation_request *request, GError **error)
{
	g_autofree char *function = choose_and_name(profile, request, error);
	g_autoptr(GArray) hits = function ? find_hits(profile, request, function) : NULL;
	g_autoptr(GPtrArray) listings = g_ptr_array_new_with_free_func(destroy_listing);

	if (!function)
		return NULL;
	if (!hits->len) {
		error_failed(error, "'%s' has no samples of %s%s", function, request->series->event,
			     profile->filter ? " that match --where" : "");
		return NULL;
	}

	for (guint first = 0, end = 0; first < hits->len; first = end) {
		const struct hit *all = (const struct hit *)hits->data;
		Listing *listing;

		while (end < hits->len && all[end].location->binary == all[first].location->binary)
			end++;
		listing = create_listing(profile, function, all + first, end - first);
		add_instructions(listing, profile, request->binaries, all + first, end - first);
		add_source(listing, profile, &request->sources);
		g_ptr_array_add(listings, listing);
	}
	g_ptr_array_sort(listings, compare_listings);
	return g_steal_pointer(&listings);
}
