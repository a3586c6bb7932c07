// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/annotation.h"

#include "daemon/annotate/function_choice.h"
#include "daemon/annotate/machine_code.h"
#include "daemon/annotate/source_lines.h"
#include "lib/error.h"
#include "lib/frame.h"
#include "lib/language.h"

/* In one binary. */
#define MAX_SAMPLED_LINES 20000

struct wanted {
	const char *function;
	gboolean only_kernel;
};

/* A location in the function. */
struct hit {
	const struct location *location;
	guint32 line; /* the function's own, whatever was inlined there */
	struct share share;
};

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

static gboolean is_in(const struct wanted *wanted, const guint32 *own, const struct location *location)
{
	return own[location->line] && (!wanted->only_kernel || location->kind == FRAME_KERNEL);
}

static int compare_hits(const void *left, const void *right)
{
	const struct location *a = ((const struct hit *)left)->location, *b = ((const struct hit *)right)->location;

	if (a->binary != b->binary)
		return a->binary < b->binary ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Sorted by binary and offset. */
static GArray *find_hits(const Profile *profile, const struct series *series, enum measure measure,
			 const struct wanted *wanted)
{
	g_autofree guint32 *own = find_own_lines(profile, wanted->function);
	g_autofree guint32 *innermost = g_new0(guint32, intern_count(profile->stacks) + 1);
	g_autofree struct share *shares = g_new0(struct share, intern_count(profile->locations) + 1);
	GArray *hits = g_array_new(FALSE, FALSE, sizeof(struct hit));

	for (guint32 id = 1; id <= intern_count(profile->stacks); id++) {
		const struct stack *stack = profile_stack(profile, id);

		innermost[id] =
			is_in(wanted, own, profile_location(profile, stack->location)) ? id : innermost[stack->caller];
	}
	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);
		guint64 value = measure == MEASURE_SAMPLES ? entry->samples : entry->weight;
		guint32 frame = innermost[entry->stack];

		share_add(&shares[profile_stack(profile, frame)->location],
			  (struct share){ frame == entry->stack ? value : 0, value });
	}

	for (guint32 id = 1; id <= intern_count(profile->locations); id++) {
		const struct location *location = profile_location(profile, id);
		struct hit hit = { location, own[location->line], shares[id] };

		if (hit.share.total)
			g_array_append_val(hits, hit);
	}
	g_array_sort(hits, compare_hits);
	return hits;
}

static gboolean add_hit(Listing *listing, const Profile *profile, const struct hit *hit, GError **error)
{
	const struct line *line = profile_line(profile, hit->line);
	const char *file = profile_string(profile, profile_function(profile, line->function)->file);
	guint at = listing_line(listing, listing_keep(listing, file), line->number);

	share_add(&g_array_index(listing->lines, struct listed_line, at).share, hit->share);
	share_add(&listing->share, hit->share);
	g_array_append_val(listing->places, ((struct sampled_place){ hit->location->offset, hit->share }));
	return listing->lines->len <= MAX_SAMPLED_LINES ||
	       error_failed(error, "'%s' has samples on over %d lines; --where narrows them", listing->function,
			    MAX_SAMPLED_LINES);
}

static Listing *begin_listing(const Profile *profile, const char *function, const struct hit *hit)
{
	Listing *listing = listing_create();

	listing->function = listing_keep(listing, function);
	listing->binary = listing_keep(listing, frame_binary_name(profile, hit->location));
	listing->language = language_of(profile, hit->location, hit->line);
	listing->binary_id = hit->location->binary;
	listing->is_kernel = hit->location->kind == FRAME_KERNEL;
	return listing;
}

static int compare_listings(const void *left, const void *right)
{
	const Listing *a = *(Listing *const *)left, *b = *(Listing *const *)right;

	return (a->share.total < b->share.total) - (a->share.total > b->share.total);
}

void annotation_name(Profile *profile, const char *typed, Materials *materials)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *function = function_choose(profile, typed, &error);
	g_autofree guint32 *own = function ? find_own_lines(profile, function) : NULL;
	g_autofree gboolean *binaries = g_new0(gboolean, intern_count(profile->binaries) + 1);
	const struct wanted wanted = { function, function_is_marked(typed) };

	if (!materials->name || (error && error_is_usage(error)))
		return;
	for (guint32 id = 1; id <= intern_count(profile->locations); id++) {
		const struct location *location = profile_location(profile, id);

		binaries[location->binary] |=
			(!own || is_in(&wanted, own, location)) &&
			!profile_function(profile, profile_line(profile, location->line)->function)->file;
	}
	materials->name(materials, profile, binaries);
}

GPtrArray *annotation_create(const Profile *profile, const struct series *series, enum measure measure,
			     const char *typed, GError **error)
{
	g_autofree char *function = function_choose(profile, typed, error);
	const struct wanted wanted = { function, function_is_marked(typed) };
	g_autoptr(GArray) hits = function ? find_hits(profile, series, measure, &wanted) : NULL;
	g_autoptr(GPtrArray) listings = g_ptr_array_new_with_free_func((GDestroyNotify)listing_destroy);
	Listing *listing = NULL;

	if (!function)
		return NULL;
	if (!hits->len) {
		error_failed(error, "'%s%s' has no samples of %s%s", function,
			     wanted.only_kernel ? KERNEL_MARK_TEXT : "", series->event,
			     profile->filter ? " that match the filter" : "");
		return NULL;
	}

	for (guint i = 0; i < hits->len; i++) {
		const struct hit *hit = &g_array_index(hits, struct hit, i);

		if (!listing || listing->binary_id != hit->location->binary)
			g_ptr_array_add(listings, listing = begin_listing(profile, function, hit));
		if (!add_hit(listing, profile, hit, error))
			return NULL;
	}
	g_ptr_array_sort(listings, compare_listings);
	return g_steal_pointer(&listings);
}

void annotation_fill(Listing *listing, Profile *profile, Materials *materials, guint32 context)
{
	machine_code_list(listing, profile, materials);
	source_lines_list(listing, profile, materials, context);
}
