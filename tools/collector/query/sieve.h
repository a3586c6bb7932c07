/* SPDX-License-Identifier: GPL-2.0 */
/* Which series and sets of labels can meet a wish's condition, and what is kept of their labels. */
#pragma once

#include "lib/query/wish.h"
#include "tools/collector/series_book.h"

struct sifted {
	gboolean may_match;
	guint32 kept; /* a set of labels in the sum; for keys that are only tested, it may be another's */
};

/*
 * One for each of @ids, which @book has read, and which are all series or all sets of labels. @query holds the wish's
 * condition, if it has one.
 */
struct sifted *sieve_sift(const Wish *wish, Query *query, const SeriesBook *book, const GArray *ids,
			  gboolean are_series, Profile *sum, GError **error);

/* Whether the wish keeps any label that entries have. */
gboolean sieve_needs_entries_labels(const Wish *wish);

/* Where no series may match, those labels are never read. This keeps their keys from being taken for mistakes. */
void sieve_excuse_keys(const Wish *wish, Profile *sum);
