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
	guint64 of_series;  /* tells equal sets of series labels within this batch; 0 until the split is made */
	guint64 of_entries; /* a word */
};

struct labels {
	Kstrobe__Store__Label all[2 * PROFILE_MAX_LABELS], *pointers[2 * PROFILE_MAX_LABELS];
};

struct digest {
	const BatchMessage *message;
	Writer *writer;
	MessagePool *pool;
	struct store_batch *batch;
	struct word_ids ids;
	struct split *splits; /* by the sets that entries have */
	guint8 *key_kinds;    /* by string id */
	IdMap last_sets;      /* by a key's id, the last set gathered that has it */
	IdMap added;	      /* the words of the batch */
	IdMap rows;	      /* their places from 1, by series */
	gsize *word_bytes;
	gboolean is_too_deep;
};

static gboolean is_past_a_limit(const struct digest *digest)
{
	return digest->is_too_deep || *digest->word_bytes > DIGEST_MAX_WORD_BYTES;
}

static gint64 week_of(const struct digest *digest)
{
	return digest->batch->time_ms / MS_PER_WEEK;
}

static gboolean needs_word(const struct digest *digest, guint64 id)
{
	return !writer_has_word(digest->writer, id, week_of(digest)) && !id_map_get(&digest->added, id) &&
	       !is_past_a_limit(digest);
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
	g_autoptr(GBytes) value = is_past_a_limit(digest) ? NULL : words_pack_series(word);
	guint64 id = value ? words_id_of_series(value) : 1;

	if (needs_word(digest, id))
		add_word(digest, id, g_steal_pointer(&value));
	else if (value)
		*digest->word_bytes += g_bytes_get_size(value);
	return id;
}

static void add_stack(struct digest *digest, guint32 stack)
{
	const BatchMessage *message = digest->message;
	gsize depth = 0;

	if (!stack || !needs_word(digest, digest->ids.stacks[stack]))
		return;
	for (guint32 frame = stack; frame; frame = batch_caller(message, frame)) {
		guint32 location = message->stacks->location[frame - 1];

		if (needs_word(digest, digest->ids.locations[location]))
			add_word(digest, digest->ids.locations[location], words_pack_location(message, location));
		depth++;
	}
	digest->is_too_deep |= depth > DIGEST_MAX_DEPTH;
	add_word(digest, digest->ids.stacks[stack], words_pack_stack(message, &digest->ids, stack, depth));
}

static enum key_kind kind_of(const struct digest *digest, guint32 key)
{
	if (!digest->key_kinds[key])
		digest->key_kinds[key] =
			words_is_series_key(batch_string(digest->message, key)) ? KEY_OF_SERIES : KEY_OF_ENTRIES;
	return digest->key_kinds[key];
}

/* Gives @word the labels of one kind that @set has, or else the batch. They lie in @labels. */
static void gather_labels(struct digest *digest, guint32 set, enum key_kind kind, struct labels *labels,
			  SeriesWord *word)
{
	const guint32 sources[] = { set, digest->message->labels };

	word->labels = labels->pointers;
	word->n_labels = 0;
	for (gsize source = 0; source < G_N_ELEMENTS(sources); source++) {
		const Kstrobe__V1__LabelSet *own =
			sources[source] ? digest->message->label_sets[sources[source] - 1] : NULL;

		for (gsize i = 0; own && i < own->n_labels; i++) {
			guint64 key = digest->ids.strings[own->labels[i]->key];

			if (kind_of(digest, own->labels[i]->key) != kind ||
			    (source && set && id_map_get(&digest->last_sets, key) == set))
				continue;
			if (!source)
				id_map_set(&digest->last_sets, key, set);
			labels->all[word->n_labels] = words_label_of(digest->message, own->labels[i]);
			labels->pointers[word->n_labels] = &labels->all[word->n_labels];
			word->n_labels++;
		}
	}
}

/* Sets that agree in this have the same series labels. */
static guint64 sum_series_labels(const struct digest *digest, guint32 set)
{
	const Kstrobe__V1__LabelSet *own = set ? digest->message->label_sets[set - 1] : NULL;
	guint64 sum = 0;

	for (gsize i = 0; own && i < own->n_labels; i++) {
		const Kstrobe__V1__Label *label = own->labels[i];
		guint64 parts[] = { digest->ids.strings[label->key], label->value_case, 0 };

		if (label->value_case == KSTROBE__V1__LABEL__VALUE_TEXT)
			parts[2] = digest->ids.strings[label->text];
		else if (label->value_case == KSTROBE__V1__LABEL__VALUE_NUMBER)
			parts[2] = label->number;
		if (kind_of(digest, label->key) == KEY_OF_SERIES)
			sum += XXH3_64bits(parts, sizeof(parts));
	}
	return sum ?: 1;
}

static const struct split *split_labels(struct digest *digest, guint32 set)
{
	struct split *split = &digest->splits[set];
	SeriesWord word = KSTROBE__STORE__SERIES__INIT;
	struct labels labels;

	if (!split->of_series) {
		gather_labels(digest, set, KEY_OF_ENTRIES, &labels, &word);
		*split = (struct split){ sum_series_labels(digest, set),
					 word.n_labels ? add_series_word(digest, &word) : 0 };
	}
	return split;
}

/* The row's place, from 1. @word says all but its labels. */
static guint find_row(struct digest *digest, SeriesWord word, guint32 set)
{
	struct labels labels;
	guint64 id;

	gather_labels(digest, set, KEY_OF_SERIES, &labels, &word);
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

/* For each entry, the next one from 1 with the same labels, or 0. @firsts gets the first, by their set. */
static guint32 *chain_by_labels(const struct digest *digest, const Kstrobe__V1__Series *series, IdMap *firsts)
{
	guint32 *next = message_pool_array(digest->pool, series->n_stack, sizeof(*next));

	for (gsize i = series->n_stack; i--;) {
		next[i] = id_map_get(firsts, series->label_set[i]);
		id_map_set(firsts, series->label_set[i], i + 1);
	}
	return next;
}

static void add_entries(struct digest *digest, const Kstrobe__V1__Series *series, const SeriesWord *word)
{
	g_auto(IdMap) firsts = { 0 }, places = { 0 };
	const guint32 *next = chain_by_labels(digest, series, &firsts);

	for (gsize i = 0; i < series->n_stack; i++)
		writer_expect_word(digest->writer, digest->ids.stacks[series->stack[i]], week_of(digest));
	for (gsize first = 0; first < series->n_stack && !is_past_a_limit(digest); first++) {
		guint32 set = series->label_set[first];
		const struct split *split;
		struct store_row *row;

		if (id_map_get(&firsts, set) != first + 1)
			continue;
		split = split_labels(digest, set);
		if (!id_map_get(&places, split->of_series))
			id_map_set(&places, split->of_series, find_row(digest, *word, set));
		row = row_at(digest, id_map_get(&places, split->of_series));

		for (guint32 at = first + 1; at; at = next[at - 1]) {
			struct store_entry entry = { split->of_entries,
						     digest->ids.stacks[series->stack[at - 1]],
						     { series->weight[at - 1], series->samples[at - 1] } };

			add_stack(digest, series->stack[at - 1]);
			amount_add(&row->total, entry.amount);
			g_array_append_val(row->entries, entry);
		}
	}
}

static void add_total(struct digest *digest, SeriesWord word, struct amount total)
{
	guint place = find_row(digest, word, 0);

	amount_add(&row_at(digest, place)->total, total);
}

static void add_series(struct digest *digest, const Kstrobe__V1__Series *series)
{
	SeriesWord word = KSTROBE__STORE__SERIES__INIT;

	word.profiler = series->profiler;
	word.event = series->event;
	word.unit = series->unit;
	word.source = series->source;
	word.period = series->period;
	word.frequency_hz = series->frequency_hz;
	add_entries(digest, series, &word);
	if (!series->n_stack)
		add_total(digest, word, (struct amount){ 0 });

	word.is_throttled = TRUE;
	if (series->throttled)
		add_total(digest, word, (struct amount){ .samples = series->throttled });
	word.is_throttled = FALSE;
	word.is_lost = TRUE;
	for (gsize i = 0; i < series->n_losses; i++) {
		const Kstrobe__V1__Loss *loss = series->losses[i];

		word.cause = loss->cause;
		if (loss->weight || loss->samples)
			add_total(digest, word, (struct amount){ loss->weight, loss->samples });
	}
}

gint64 digest_time_ms(const BatchMessage *message)
{
	return middle_unix_ns(message->start_unix_ns, message->duration_ns) / (gint64)NS_PER_MS;
}

struct store_batch *digest_batch(const BatchMessage *message, Writer *writer, gsize *word_bytes, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	struct digest digest = {
		.message = message,
		.writer = writer,
		.pool = pool,
		.batch =
			store_batch_create(TIER_RAW, XXH3_64bits(message->id.data, message->id.len),
					   digest_time_ms(message), MIN(message->duration_ns / NS_PER_MS, G_MAXUINT32)),
		.ids = words_identify(pool, message),
		.splits = message_pool_array(pool, message->n_label_sets + 1, sizeof(struct split)),
		.key_kinds = message_pool_array(pool, message->n_strings + 1, 1),
	};

	digest.word_bytes = word_bytes;
	writer_begin_asking(writer);
	for (gsize i = 0; i < message->n_series; i++)
		add_series(&digest, message->series[i]);
	writer_end_asking(writer);
	id_map_deinit(&digest.last_sets);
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
