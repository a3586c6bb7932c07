// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/lookup.h"

gboolean lookup_init(Lookup *lookup, Symbols *symbols, const struct identity *identity, const char *path,
		     GHashTable *company, GError **error)
{
	lookup->symbols = symbols;
	lookup->build = builds_get(symbols->builds, identity, error);
	if (!lookup->build)
		return FALSE;

	lookup->choice = choice_make(lookup->build, identity, company);
	sightings_add(symbols->sightings, lookup->build, identity, path);
	if (symbols->fetching && !choice_is_complete(&lookup->choice))
		fetching_add(symbols->fetching, lookup->build, identity, path);
	return TRUE;
}

void lookup_deinit(Lookup *lookup)
{
	for (guint i = 0; i < CHOICE_FILES; i++)
		g_clear_pointer(&lookup->indexes[i], symbol_index_unref);
	g_clear_pointer(&lookup->build, build_unref);
}

gboolean lookup_find(Lookup *lookup, const struct location *location, GError **error)
{
	lookup->depth = 0;
	for (guint i = 0; i < CHOICE_FILES && lookup->choice.files[i] && !lookup->depth; i++) {
		if (!lookup->indexes[i] && !lookup->is_lost[i] &&
		    !indexes_get(lookup->symbols->indexes, lookup->choice.files[i]->blob, &lookup->indexes[i], error))
			return FALSE;
		lookup->is_lost[i] = !lookup->indexes[i];
		if (lookup->indexes[i])
			lookup->depth = naming_find(lookup->indexes[i], location, lookup->frames);
	}
	return TRUE;
}

const char *lookup_problem(const Lookup *lookup)
{
	return lookup->is_lost[0] || lookup->is_lost[1]
		       ? "the store has lost their index; `kstrobe symbols upload --again` mends it"
		       : choice_problem(&lookup->choice);
}
