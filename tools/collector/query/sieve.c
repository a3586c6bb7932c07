// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/sieve.h"

#include "lib/query/match.h"
#include "tools/collector/id_map.h"

struct side {
	const Wish *wish;
	gboolean is_of_series;
};

static gboolean is_known(const char *key, const void *data)
{
	const struct side *side = data;

	return words_is_series_key(key) == side->is_of_series && !wish_tags(side->wish, key);
}

static gboolean is_kept(const char *key, const void *wish)
{
	return wish_keeps(wish, key);
}

static gboolean is_shown(const char *key, const void *wish)
{
	return wish_keeps(wish, key) && !wish_only_tests(wish, key);
}

/* Gives those of @ids that neither the report nor its condition tells apart the labels of the first. */
static gboolean join_alike(const Wish *wish, Query *query, const SeriesBook *book, const GArray *ids, GArray *entries,
			   Profile *sum, GError **error)
{
	g_autofree guint32 *alike = match_alike(query, sum, entries, error);
	g_auto(IdMap) firsts = { 0 };

	for (guint i = 0; alike && i < ids->len; i++) {
		const SeriesWord *word = series_book_get(book, g_array_index(ids, guint64, i));
		guint64 key = (guint64)alike[i] << 32 | words_add_labels(sum, word, is_shown, wish);

		if (!id_map_get(&firsts, key))
			id_map_set(&firsts, key, i + 1);
		g_array_index(entries, struct entry, i) =
			g_array_index(entries, struct entry, id_map_get(&firsts, key) - 1);
	}
	return alike != NULL;
}

struct sifted *sieve_sift(const Wish *wish, Query *query, const SeriesBook *book, const GArray *ids,
			  gboolean are_series, Profile *sum, GError **error)
{
	g_autoptr(GArray) entries = g_array_sized_new(FALSE, FALSE, sizeof(struct entry), ids->len);
	g_autofree struct sifted *sifted = g_new(struct sifted, ids->len + 1);
	const struct side side = { wish, are_series };
	g_autofree guint8 *possible = NULL;

	/* Sets that are ruled out join the sum too, unused, so that a mistaken key can be told from a missing value. */
	for (guint i = 0; i < ids->len; i++) {
		const SeriesWord *word = series_book_get(book, g_array_index(ids, guint64, i));

		g_array_append_val(entries, (struct entry){ .label_set = words_add_labels(sum, word, is_kept, wish) });
		if (!i || i == ids->len - 1)
			words_add_labels(sum, word, NULL, NULL);
	}

	if (wish->n_tested_keys && !join_alike(wish, query, book, ids, entries, sum, error))
		return NULL;
	if (query->where &&
	    !(possible = match_possible(query, sum, entries, (struct known_labels){ is_known, &side }, error)))
		return NULL;
	for (guint i = 0; i < ids->len; i++)
		sifted[i] =
			(struct sifted){ !possible || possible[i], g_array_index(entries, struct entry, i).label_set };
	return g_steal_pointer(&sifted);
}

gboolean sieve_needs_entries_labels(const Wish *wish)
{
	for (gsize i = 0; i < wish->n_keys; i++)
		if (!words_is_series_key(wish->keys[i]))
			return TRUE;
	return wish->keeps_all_labels;
}

void sieve_excuse_keys(const Wish *wish, Profile *sum)
{
	for (gsize i = 0; i < wish->n_keys; i++) {
		guint32 key = words_is_series_key(wish->keys[i]) ? 0 : profile_add_string(sum, wish->keys[i]);

		if (!key)
			continue;
		profile_add_label_set(sum, &(struct label){ .key = key }, 1);
		profile_add_label_set(sum, &(struct label){ .key = key, .text = LABEL_IS_NUMBER }, 1);
	}
}
