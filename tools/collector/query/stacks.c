// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/stacks.h"

#include "lib/summary.h"
#include "tools/collector/id_map.h"
#include "tools/collector/words.h"

/* Stacks are read in portions, since as words they take many times the room of their tree. */
#define STACKS_AT_ONCE 131072

/* A stack, as what it adds to the one before. They mostly come as they were first sampled, and so share most frames. */
struct branch {
	guint32 place, shared_depth, depth;
};

struct reading {
	Profile *profile;
	guint32 *stacks; /* the result */

	GArray *location_ids; /* of guint64 */
	IdMap location_places;
	GArray *locations; /* of guint32, by those places from 1: their ids in the profile, as far as they are read */

	/* Of one portion. */
	guint first;
	gsize found;
	GArray *branches;
	GArray *frames; /* of guint32: the places of the branches' own locations */
	GArray *before; /* of guint64: the last stack's word */
};

static void take_stack(void *data, guint place, const guint8 *value, gsize size)
{
	struct reading *reading = data;
	struct branch branch = { reading->first + place + 1, 0, size / sizeof(guint64) };
	guint most_shared = MIN(branch.depth, reading->before->len), at = reading->frames->len;
	guint64 *word = (guint64 *)g_array_set_size(reading->before, branch.depth)->data;

	while (branch.shared_depth < most_shared &&
	       !memcmp(&word[branch.shared_depth], value + branch.shared_depth * sizeof(*word), sizeof(*word)))
		branch.shared_depth++;
	g_array_set_size(reading->frames, at + branch.depth - branch.shared_depth);
	for (gsize depth = branch.shared_depth; depth < branch.depth; depth++) {
		memcpy(&word[depth], value + depth * sizeof(*word), sizeof(*word));
		g_array_index(reading->frames, guint32, at++) =
			id_map_place(&reading->location_places, reading->location_ids, word[depth]);
	}
	g_array_append_val(reading->branches, branch);
	reading->found++;
}

static void take_location(void *data, guint place, const guint8 *value, gsize size)
{
	struct reading *reading = data;
	guint32 location = words_add_location(reading->profile, value, size);

	g_array_index(reading->locations, guint32, reading->first + place + 1) = location;
	reading->found += location != 0;
}

/* Gives @count of @all, from @first on, to be read next. */
static GArray *begin_words(struct reading *reading, const GArray *all, guint first, guint count)
{
	GArray *some = g_array_new(FALSE, FALSE, sizeof(guint64));

	reading->first = first;
	reading->found = 0;
	return count ? g_array_append_vals(some, &g_array_index(all, guint64, first), count) : some;
}

static void add_branches(const struct reading *reading)
{
	g_autoptr(GArray) path = g_array_new(FALSE, TRUE, sizeof(guint32)); /* of the stack before, by depth */
	const guint32 *locations = (const guint32 *)reading->locations->data;
	const guint32 *frame = (const guint32 *)reading->frames->data;

	for (guint i = 0; i < reading->branches->len; i++) {
		const struct branch *branch = &g_array_index(reading->branches, struct branch, i);
		guint32 *ids = (guint32 *)g_array_set_size(path, MAX(path->len, branch->depth + 1))->data;

		for (guint32 depth = branch->shared_depth; depth < branch->depth; depth++)
			ids[depth + 1] = profile_add_stack(reading->profile, ids[depth], locations[*frame++]);
		reading->stacks[branch->place] = ids[branch->depth];
	}
}

static gboolean read_portion(Store *store, const GArray *handles, guint first, struct reading *reading, GError **error)
{
	g_autoptr(GArray) branches = reading->branches = g_array_new(FALSE, FALSE, sizeof(struct branch));
	g_autoptr(GArray) frames = reading->frames = g_array_new(FALSE, FALSE, sizeof(guint32));
	g_autoptr(GArray) before = reading->before = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autoptr(GArray) some = begin_words(reading, handles, first, MIN(handles->len - first, STACKS_AT_ONCE));
	g_autoptr(GArray) lacking = NULL;
	guint known = reading->location_ids->len;

	if (!store->get_stacks(store, some, take_stack, reading, error) ||
	    !store_check_missing(some->len - reading->found, error))
		return FALSE;

	lacking = begin_words(reading, reading->location_ids, known, reading->location_ids->len - known);
	g_array_set_size(reading->locations, reading->location_ids->len + 1);
	if (!store->get_words(store, lacking, take_location, reading, error) ||
	    !store_check_missing(lacking->len - reading->found, error))
		return FALSE;

	add_branches(reading);
	return TRUE;
}

guint32 *stacks_read(Store *store, const GArray *handles, Profile *profile, GError **error)
{
	g_autoptr(GArray) location_ids = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autoptr(GArray) locations = g_array_new(FALSE, TRUE, sizeof(guint32));
	g_autofree guint32 *stacks = g_new0(guint32, handles->len + 1);
	struct reading reading = {
		.profile = profile, .stacks = stacks, .location_ids = location_ids, .locations = locations
	};
	gboolean is_read = TRUE;

	intern_reserve(profile->stacks, handles->len);
	for (guint first = 0; is_read && first < handles->len; first += STACKS_AT_ONCE)
		is_read = read_portion(store, handles, first, &reading, error);
	id_map_deinit(&reading.location_places);
	return is_read ? g_steal_pointer(&stacks) : NULL;
}

static guint32 add_marker(Profile *profile, const char *name)
{
	struct location marker = { .line = profile_add_named_line(profile, name), .kind = FRAME_MARKER };

	return profile_add_stack(profile, 0, profile_add_location(profile, marker));
}

guint32 *stacks_of_classes(Profile *profile)
{
	guint32 *stacks = g_new0(guint32, STORE_STACK_CLASSES);

	stacks[STACK_INCOMPLETE] = add_marker(profile, FRAME_INCOMPLETE);
	stacks[STACK_TRUNCATED] = add_marker(profile, FRAME_TRUNCATED);
	return stacks;
}
