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

	for (const guint64 *at = (guint64 *)words->data; at < (guint64 *)words->data + words->len; at += 2 + at[1]) {
		guint32 stack = 0;

		for (guint64 i = 0; i < at[1]; i++)
			stack = profile_add_stack(profile, stack, id_map_get(locations, at[2 + i]));
		if (stack)
			id_map_set(stacks, at[0], stack);
	}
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
