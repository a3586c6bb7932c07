// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/stacks.h"

#include "tools/collector/series_book.h"

/* Stacks are read in portions, since as words they take many times the room of their tree. */
#define STACKS_AT_ONCE 65536

struct portion {
	Profile *profile;
	GArray *words; /* of guint64: each stack's id, its depth, and its locations */
	gsize stacks;
	GArray *lacking;  /* locations */
	IdMap *locations; /* their ids in the profile, or LACKING */
	gsize found;
};

#define LACKING G_MAXUINT64

static void take_stack(void *data, guint64 id, const guint8 *value, gsize size)
{
	struct portion *portion = data;
	const guint64 head[] = { id, size / sizeof(guint64) };

	portion->stacks++;
	g_array_append_vals(portion->words, head, G_N_ELEMENTS(head));
	g_array_append_vals(portion->words, value, head[1]);
	for (guint i = portion->words->len - head[1]; i < portion->words->len; i++) {
		guint64 location = g_array_index(portion->words, guint64, i);

		if (id_map_get(portion->locations, location))
			continue;
		id_map_set(portion->locations, location, LACKING);
		g_array_append_val(portion->lacking, location);
	}
}

static void take_location(void *data, guint64 id, const guint8 *value, gsize size)
{
	struct portion *portion = data;
	guint32 location = words_add_location(portion->profile, value, size);

	if (!location)
		return;
	portion->found++;
	id_map_set(portion->locations, id, location);
}

/* Stacks come in the order in which they were first sampled, so each shares many callers with the one before. */
static void add_stacks(const struct portion *portion, IdMap *stacks)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, TRUE, sizeof(guint32)); /* of the one before, by depth */
	const guint64 *end = (guint64 *)portion->words->data + portion->words->len, *before = NULL;

	for (const guint64 *at = (guint64 *)portion->words->data; at < end; before = at, at += 2 + at[1]) {
		guint64 depth = 0;
		guint32 *ids;

		while (before && depth < MIN(at[1], before[1]) && at[2 + depth] == before[2 + depth])
			depth++;
		ids = (guint32 *)g_array_set_size(frames, at[1] + 1)->data;
		for (; depth < at[1]; depth++)
			ids[depth + 1] = profile_add_stack(portion->profile, ids[depth],
							   id_map_get(portion->locations, at[2 + depth]));
		if (depth)
			id_map_set(stacks, at[0], ids[depth]);
	}
}

static gboolean read_portion(Store *store, const GArray *ids, Profile *profile, IdMap *locations, IdMap *stacks,
			     GError **error)
{
	g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autoptr(GArray) lacking = g_array_new(FALSE, FALSE, sizeof(guint64));
	struct portion portion = { .profile = profile, .words = words, .lacking = lacking, .locations = locations };

	if (!store->get_words(store, ids, take_stack, &portion, error) ||
	    (lacking->len && !store->get_words(store, lacking, take_location, &portion, error)) ||
	    !series_book_check_missing(ids->len - portion.stacks + lacking->len - portion.found, error))
		return FALSE;

	add_stacks(&portion, stacks);
	return TRUE;
}

gboolean stacks_read(Store *store, const GArray *ids, Profile *profile, IdMap *stacks, GError **error)
{
	g_auto(IdMap) locations = { 0 };

	for (guint first = 0; first < ids->len; first += STACKS_AT_ONCE) {
		g_autoptr(GArray) some = g_array_new(FALSE, FALSE, sizeof(guint64));

		g_array_append_vals(some, &g_array_index(ids, guint64, first), MIN(ids->len - first, STACKS_AT_ONCE));
		if (!read_portion(store, some, profile, &locations, stacks, error))
			return FALSE;
	}
	return TRUE;
}
