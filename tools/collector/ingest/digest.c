// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/ingest/digest.h"

#include <xxhash.h>

#include "daemon/capture/clock.h"
#include "lib/http.h"
#include "lib/view.h"
#include "tools/collector/id_map.h"
#include "tools/collector/words.h"

enum key_kind {
	KEY_UNSEEN,
	KEY_OF_SERIES,
	KEY_OF_ENTRIES,
};

/* A set of labels, together with the batch's own. */
struct split {
	gboolean is_made;
	guint32 of_series;  /* a set in the profile */
	guint64 of_entries; /* a word */
};

struct digest {
	Profile *profile;
	Writer *writer;
	MessagePool *pool;
	struct store_batch *batch;
	struct word_ids ids;
	struct split *splits; /* by the sets that entries have */
	guint8 *key_kinds;    /* by string id */
	IdMap added;	      /* the words of the batch */
	IdMap rows;	      /* their places from 1, by series */
	gsize *word_bytes;
	gboolean is_too_deep;
};

static gint64 week_of(const struct digest *digest)
{
	return digest->batch->time_ms / MS_PER_WEEK;
}

static gboolean needs_word(const struct digest *digest, guint64 id)
{
	return !writer_has_word(digest->writer, id, week_of(digest)) && !id_map_get(&digest->added, id) &&
	       *digest->word_bytes <= DIGEST_MAX_WORD_BYTES;
}

static void add_word(struct digest *digest, guint64 id, GBytes *value)
{
	*digest->word_bytes += g_bytes_get_size(value);
	id_map_set(&digest->added, id, TRUE);
	g_array_append_val(digest->batch->words, ((struct store_word){ id, week_of(digest), value }));
}

/* Packing counts whether the word is new or not, since many sets can share one long text. */
static guint64 add_series_word(struct digest *digest, SeriesWord *word)
{
	g_autoptr(GBytes) value = *digest->word_bytes <= DIGEST_MAX_WORD_BYTES ? words_pack_series(word) : NULL;
	guint64 id = value ? words_id_of_series(value) : 1;

	if (needs_word(digest, id))
		add_word(digest, id, g_steal_pointer(&value));
	else if (value)
		*digest->word_bytes += g_bytes_get_size(value);
	return id;
}

static void add_stack(struct digest *digest, guint32 stack)
{
	const Profile *profile = digest->profile;

	if (!stack || !needs_word(digest, digest->ids.stacks[stack]))
		return;
	digest->is_too_deep |= digest->ids.depths[stack] > DIGEST_MAX_DEPTH;
	if (digest->is_too_deep)
		return;

	add_word(digest, digest->ids.stacks[stack], words_pack_stack(profile, &digest->ids, stack));
	for (; stack; stack = profile_stack(profile, stack)->caller) {
		guint32 location = profile_stack(profile, stack)->location;

		if (needs_word(digest, digest->ids.locations[location]))
			add_word(digest, digest->ids.locations[location], words_pack_location(profile, location));
	}
}

static void set_labels(const struct digest *digest, SeriesWord *word, const struct label *labels, gsize count)
{
	MESSAGE_ALLOCATE(digest->pool, word, labels, count);
	for (gsize i = 0; i < count; i++)
		word->labels[i] = words_label_of(digest->pool, digest->profile, &labels[i]);
}

static gboolean is_of_series(const struct digest *digest, guint32 key)
{
	if (!digest->key_kinds[key])
		digest->key_kinds[key] =
			words_is_series_key(profile_string(digest->profile, key)) ? KEY_OF_SERIES : KEY_OF_ENTRIES;
	return digest->key_kinds[key] == KEY_OF_SERIES;
}

static const struct split *split_labels(struct digest *digest, guint32 set)
{
	struct label of_series[2 * PROFILE_MAX_LABELS], of_entries[2 * PROFILE_MAX_LABELS];
	const guint32 sources[] = { set, digest->profile->labels };
	struct split *split = &digest->splits[set];
	SeriesWord word = KSTROBE__STORE__SERIES__INIT;
	gsize series_count = 0, entries_count = 0, count;

	if (split->is_made)
		return split;
	for (gsize source = 0; source < (set == sources[1] ? 1 : 2); source++) {
		const struct label *labels = profile_label_set(digest->profile, sources[source], &count);

		for (const struct label *label = labels; label < labels + count; label++) {
			if (source && profile_find_label(digest->profile, set, label->key) != label)
				continue;
			if (is_of_series(digest, label->key))
				of_series[series_count++] = *label;
			else
				of_entries[entries_count++] = *label;
		}
	}

	set_labels(digest, &word, of_entries, entries_count);
	*split = (struct split){ TRUE, profile_add_label_set(digest->profile, of_series, series_count),
				 entries_count ? add_series_word(digest, &word) : 0 };
	return split;
}

/* The row's place, from 1. @word says all but its labels. */
static guint find_row(struct digest *digest, SeriesWord word, guint32 label_set)
{
	gsize count;
	const struct label *labels = profile_label_set(digest->profile, label_set, &count);
	guint64 id;

	set_labels(digest, &word, labels, count);
	id = add_series_word(digest, &word);
	if (!id_map_get(&digest->rows, id)) {
		g_array_append_val(
			digest->batch->rows,
			((struct store_row){ .series = id,
					     .service = words_id_of_service(&word),
					     .entries = g_array_new(FALSE, FALSE, sizeof(struct store_entry)) }));
		id_map_set(&digest->rows, id, digest->batch->rows->len);
	}
	return id_map_get(&digest->rows, id);
}

static struct store_row *row_at(const struct digest *digest, guint place)
{
	return &g_array_index(digest->batch->rows, struct store_row, place - 1);
}

static void drop_times(struct series *series)
{
	g_autoptr(GArray) entries = series_has_times(series) ? series_take_entries(series) : NULL;

	for (guint i = 0; entries && i < entries->len; i++) {
		struct entry entry = g_array_index(entries, struct entry, i);

		entry.time_unix_ns = 0;
		entry.duration_ns = 0;
		series_add_entry(series, entry);
	}
}

/* For each entry, the next one from 1 with the same labels, or 0. @firsts gets the first, by their set. */
static guint32 *chain_by_labels(const struct digest *digest, const GArray *entries, IdMap *firsts)
{
	guint32 *next = message_pool_array(digest->pool, entries->len, sizeof(*next));

	for (guint i = entries->len; i--;) {
		guint32 set = g_array_index(entries, struct entry, i).label_set;

		next[i] = id_map_get(firsts, set);
		id_map_set(firsts, set, i + 1);
	}
	return next;
}

static void add_entries(struct digest *digest, const struct series *series, const SeriesWord *word)
{
	const struct entry *entries = (const struct entry *)series->entries->data;
	g_auto(IdMap) firsts = { 0 }, places = { 0 };
	const guint32 *next = chain_by_labels(digest, series->entries, &firsts);

	for (guint first = 0; first < series->entries->len; first++) {
		const struct split *split;
		struct store_row *row;

		if (id_map_get(&firsts, entries[first].label_set) != first + 1)
			continue;
		split = split_labels(digest, entries[first].label_set);
		if (!id_map_get(&places, split->of_series))
			id_map_set(&places, split->of_series, find_row(digest, *word, split->of_series));
		row = row_at(digest, id_map_get(&places, split->of_series));

		for (guint32 at = first + 1; at; at = next[at - 1]) {
			const struct entry *entry = &entries[at - 1];
			struct store_entry stored = { split->of_entries,
						      digest->ids.stacks[entry->stack],
						      { entry->weight, entry->samples } };

			add_stack(digest, entry->stack);
			amount_add(&row->total, stored.amount);
			g_array_append_val(row->entries, stored);
		}
	}
}

static void add_total(struct digest *digest, SeriesWord word, struct amount total)
{
	guint place = find_row(digest, word, split_labels(digest, 0)->of_series);

	amount_add(&row_at(digest, place)->total, total);
}

static void add_series(struct digest *digest, struct series *series)
{
	SeriesWord word = KSTROBE__STORE__SERIES__INIT;

	word.profiler = series->profiler;
	word.event = series->event;
	word.unit = series->unit;
	word.source = series->source;
	word.period = series->period;
	word.frequency_hz = series->frequency_hz;
	drop_times(series);
	add_entries(digest, series, &word);
	if (!series->entries->len)
		add_total(digest, word, (struct amount){ 0 });

	word.is_throttled = TRUE;
	if (series->throttled)
		add_total(digest, word, (struct amount){ .samples = series->throttled });
	word.is_throttled = FALSE;
	word.is_lost = TRUE;
	for (guint i = 0; i < series->losses->len; i++) {
		const struct loss *loss = &g_array_index(series->losses, struct loss, i);

		word.cause = loss->cause;
		add_total(digest, word, (struct amount){ loss->weight, loss->samples });
	}
}

gint64 digest_time_ms(const Profile *profile)
{
	return profile->start_unix_ns / (gint64)NS_PER_MS + (gint64)(profile->duration_ns / NS_PER_MS / 2);
}

struct store_batch *digest_batch(Profile *profile, Writer *writer, gsize *word_bytes, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	struct digest digest = {
		.profile = profile,
		.writer = writer,
		.pool = pool,
		.batch =
			store_batch_create(TIER_RAW, XXH3_64bits(profile->id, sizeof(profile->id)),
					   digest_time_ms(profile), MIN(profile->duration_ns / NS_PER_MS, G_MAXUINT32)),
		.ids = words_identify(pool, profile),
		.splits = message_pool_array(pool, (gsize)intern_count(profile->label_sets) + 1, sizeof(struct split)),
		.key_kinds = message_pool_array(pool, (gsize)intern_count(profile->strings) + 1, 1),
	};

	digest.word_bytes = word_bytes;
	writer_begin_asking(writer);
	for (guint i = 0; i < profile->series->len; i++)
		add_series(&digest, profile->series->pdata[i]);
	writer_end_asking(writer);
	id_map_deinit(&digest.added);
	id_map_deinit(&digest.rows);

	if (digest.is_too_deep)
		http_fail(error, 413, "a stack is deeper than the limit of %d frames", DIGEST_MAX_DEPTH);
	else if (*word_bytes > DIGEST_MAX_WORD_BYTES)
		http_fail(error, 413, "its stacks and labels take more than the limit of %zu MiB",
			  DIGEST_MAX_WORD_BYTES >> 20);
	else
		return digest.batch;
	store_batch_destroy(digest.batch);
	return NULL;
}
