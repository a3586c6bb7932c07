// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/sieve.h"

#include "lib/query/match.h"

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

		sifted[i].kept = words_add_labels(sum, word, is_kept, wish);
		g_array_append_val(entries, (struct entry){ .label_set = sifted[i].kept });
		if (!i || i == ids->len - 1)
			words_add_labels(sum, word, NULL, NULL);
	}

	if (query->where &&
	    !(possible = match_possible(query, sum, entries, (struct known_labels){ is_known, &side }, error)))
		return NULL;
	for (guint i = 0; i < ids->len; i++)
		sifted[i].may_match = !possible || possible[i];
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
