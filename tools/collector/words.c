// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/words.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/summary.h"
#include "tools/collector/store/store.h"

/* So that equal numbers of different kinds have different ids. */
enum seed {
	SEED_SERIES = 1,
	SEED_STRING,
	SEED_BINARY,
	SEED_FUNCTION,
	SEED_LINE,
	SEED_LOCATION,
	SEED_STACK,
};

/* Of numbers as a little-endian machine has them. */
#define HASH(seed, ...) \
	(XXH3_64bits_withSeed((guint64[]){ __VA_ARGS__ }, sizeof((guint64[]){ __VA_ARGS__ }), seed) ?: 1)
G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

gboolean words_is_rollup_key(const char *key)
{
	return g_strv_contains((const char *const[]){ LABEL_SERVICE, LABEL_RUN, LABEL_STARTED_BY, NULL }, key);
}

gboolean words_is_series_key(const char *key)
{
	return words_is_rollup_key(key) ||
	       g_strv_contains((const char *const[]){ "host", "kernel", "arch", LABEL_SNAPSHOT, NULL }, key);
}

static int compare_labels(const void *a, const void *b)
{
	return strcmp((*(Kstrobe__Store__Label *const *)a)->key, (*(Kstrobe__Store__Label *const *)b)->key);
}

GBytes *words_pack_series(SeriesWord *word)
{
	if (word->n_labels)
		qsort(word->labels, word->n_labels, sizeof(void *), compare_labels);
	return message_pack(&word->base);
}

guint64 words_id_of_series(GBytes *value)
{
	return XXH3_64bits_withSeed(g_bytes_get_data(value, NULL), g_bytes_get_size(value), SEED_SERIES) ?: 1;
}

static guint64 hash_text(const char *text)
{
	return XXH3_64bits_withSeed(text, strlen(text), SEED_STRING);
}

const char *words_label_text(const SeriesWord *word, const char *key)
{
	for (gsize i = 0; i < word->n_labels; i++)
		if (word->labels[i]->value_case == KSTROBE__STORE__LABEL__VALUE_TEXT &&
		    g_str_equal(word->labels[i]->key, key))
			return word->labels[i]->text;
	return "";
}

gint64 words_snapshot(const SeriesWord *word)
{
	for (gsize i = 0; g_str_equal(word->profiler, PROFILER_HEAP) && i < word->n_labels; i++)
		if (word->labels[i]->value_case == KSTROBE__STORE__LABEL__VALUE_NUMBER &&
		    g_str_equal(word->labels[i]->key, LABEL_SNAPSHOT))
			return word->labels[i]->number;
	return 0;
}

guint64 words_id_of_service(const SeriesWord *word)
{
	return hash_text(words_label_text(word, LABEL_SERVICE));
}

Kstrobe__Store__Label words_label_of(const BatchMessage *batch, const Kstrobe__V1__Label *label)
{
	Kstrobe__Store__Label word = KSTROBE__STORE__LABEL__INIT;

	word.key = batch_string(batch, label->key);
	if (label->value_case == KSTROBE__V1__LABEL__VALUE_NUMBER) {
		word.value_case = KSTROBE__STORE__LABEL__VALUE_NUMBER;
		word.number = label->number;
	} else {
		word.value_case = KSTROBE__STORE__LABEL__VALUE_TEXT;
		word.text = batch_string(batch, label->value_case == KSTROBE__V1__LABEL__VALUE_TEXT ? label->text : 0);
	}
	return word;
}

guint32 words_add_labels(Profile *profile, const SeriesWord *word, gboolean (*keeps)(const char *key, const void *data),
			 const void *data)
{
	g_autofree struct label *labels = g_new(struct label, word->n_labels);
	gsize count = 0;

	for (gsize i = 0; i < word->n_labels; i++) {
		const Kstrobe__Store__Label *label = word->labels[i];
		gboolean is_text = label->value_case == KSTROBE__STORE__LABEL__VALUE_TEXT;

		if (!keeps || keeps(label->key, data))
			labels[count++] =
				(struct label){ profile_add_string(profile, label->key),
						is_text ? profile_add_string(profile, label->text) : LABEL_IS_NUMBER,
						is_text ? 0 : label->number };
	}
	return profile_add_label_set(profile, labels, count);
}

static guint64 *ids_for(MessagePool *pool, gsize count)
{
	return message_pool_array(pool, count + 1, sizeof(guint64));
}

static guint64 *identify_lines(MessagePool *pool, const BatchMessage *batch, const guint64 *strings)
{
	const Kstrobe__V1__Functions *functions = batch->functions;
	const Kstrobe__V1__Lines *lines = batch->lines;
	guint64 *function_ids = ids_for(pool, functions->n_name), *ids = ids_for(pool, lines->n_function);

	for (gsize i = 0; i < functions->n_name; i++)
		function_ids[i + 1] = HASH(SEED_FUNCTION, strings[functions->name[i]],
					   strings[functions->linkage_name[i]], strings[functions->file[i]]);
	for (gsize i = 0; i < lines->n_function; i++) {
		guint64 numbers = (guint64)batch_start_line(lines, i + 1) << 32 | lines->number[i];

		ids[i + 1] = HASH(SEED_LINE, function_ids[lines->function[i]], numbers, ids[lines->caller[i]]);
	}
	return ids;
}

static guint64 *identify_locations(MessagePool *pool, const BatchMessage *batch, const guint64 *strings)
{
	const Kstrobe__V1__Locations *locations = batch->locations;
	guint64 *binaries = ids_for(pool, batch->n_binaries), *ids = ids_for(pool, locations->n_binary);
	const guint64 *lines = identify_lines(pool, batch, strings);

	for (gsize i = 0; i < batch->n_binaries; i++) {
		const Kstrobe__V1__Binary *binary = batch->binaries[i];

		binaries[i + 1] =
			HASH(SEED_BINARY, strings[binary->path], strings[binary->build_id], strings[binary->file_id]);
	}
	ids[0] = HASH(SEED_LOCATION, 0, 0, 0, 0);
	for (gsize i = 0; i < locations->n_binary; i++)
		ids[i + 1] = HASH(SEED_LOCATION, binaries[locations->binary[i]], locations->offset[i],
				  lines[locations->line[i]], locations->kind[i]);
	return ids;
}

static enum stack_state state_under(const BatchMessage *batch, guint32 location)
{
	guint32 line = location ? batch->locations->line[location - 1] : 0;
	guint32 function = line ? batch->lines->function[line - 1] : 0;

	return summary_state_under(location ? (enum frame_kind)batch->locations->kind[location - 1] : FRAME_NATIVE,
				   batch_string(batch, function ? batch->functions->name[function - 1] : 0));
}

static guint64 identify_stack(const BatchMessage *batch, const struct word_ids *ids, guint32 stack)
{
	guint32 location = batch->stacks->location[stack - 1];
	guint64 caller = ids->stacks[batch_caller(batch, stack)];
	guint64 hash = HASH(SEED_STACK, caller, ids->locations[location]) / STORE_STACK_CLASSES ?: 1;

	return hash * STORE_STACK_CLASSES + (caller ? caller % STORE_STACK_CLASSES : state_under(batch, location));
}

/* Tables refer only to earlier tables and entries, so each is one pass. */
struct word_ids words_identify(MessagePool *pool, const BatchMessage *batch)
{
	struct word_ids ids = { .strings = ids_for(pool, batch->n_strings),
				.stacks = ids_for(pool, batch->stacks->n_location) };

	for (gsize i = 0; i < batch->n_strings; i++)
		ids.strings[i + 1] = *batch->strings[i] ? hash_text(batch->strings[i]) : 0;
	ids.locations = identify_locations(pool, batch, ids.strings);
	for (guint32 id = 1; id <= batch->stacks->n_location; id++)
		ids.stacks[id] = identify_stack(batch, &ids, id);
	return ids;
}

GBytes *words_pack_stack(const BatchMessage *batch, const struct word_ids *ids, guint32 stack, gsize depth)
{
	guint64 *locations = g_new(guint64, depth);

	for (gsize i = depth; i--; stack = batch_caller(batch, stack))
		locations[i] = ids->locations[batch->stacks->location[stack - 1]];
	return g_bytes_new_take(locations, depth * sizeof(*locations));
}

static void describe_lines(MessagePool *pool, Kstrobe__Store__Location *word, const BatchMessage *batch,
			   guint32 innermost)
{
	const Kstrobe__V1__Lines *lines = batch->lines;
	gsize count = 0;

	for (guint32 id = innermost; id; id = lines->caller[id - 1])
		count++;
	MESSAGE_ALLOCATE(pool, word, lines, count);
	for (guint32 id = innermost; count--; id = lines->caller[id - 1]) {
		Kstrobe__Store__Line *line = message_pool_message(pool, &kstrobe__store__line__descriptor);
		guint32 function = lines->function[id - 1];

		if (function) {
			line->name = batch_string(batch, batch->functions->name[function - 1]);
			line->linkage_name = batch_string(batch, batch->functions->linkage_name[function - 1]);
			line->file = batch_string(batch, batch->functions->file[function - 1]);
		}
		line->number = lines->number[id - 1];
		line->start_line = batch_start_line(lines, id);
		word->lines[count] = line;
	}
}

GBytes *words_pack_location(const BatchMessage *batch, guint32 id)
{
	const Kstrobe__V1__Locations *locations = batch->locations;
	g_autoptr(MessagePool) pool = message_pool_create();
	Kstrobe__Store__Location word = KSTROBE__STORE__LOCATION__INIT;

	if (id && locations->binary[id - 1]) {
		const Kstrobe__V1__Binary *binary = batch->binaries[locations->binary[id - 1] - 1];

		word.path = batch_string(batch, binary->path);
		word.build_id = batch_string(batch, binary->build_id);
		word.file_id = batch_string(batch, binary->file_id);
	}
	if (id) {
		word.offset = locations->offset[id - 1];
		word.kind = locations->kind[id - 1];
		describe_lines(pool, &word, batch, locations->line[id - 1]);
	}
	return message_pack(&word.base);
}

guint32 words_add_location(Profile *profile, const guint8 *value, gsize size)
{
	Kstrobe__Store__Location *word = kstrobe__store__location__unpack(NULL, size, value);
	struct location location = { 0 };
	struct binary binary;

	if (!word)
		return 0;
	binary = (struct binary){ profile_add_string(profile, word->path), profile_add_string(profile, word->build_id),
				  profile_add_string(profile, word->file_id) };
	location.binary = binary.path || binary.build_id || binary.file_id ? profile_add_binary(profile, binary) : 0;
	location.offset = word->offset;
	location.kind = MIN(word->kind, FRAME_MARKER);

	for (gsize i = 0; i < word->n_lines; i++) {
		const Kstrobe__Store__Line *line = word->lines[i];
		struct function function = { profile_add_string(profile, line->name),
					     profile_add_string(profile, line->linkage_name),
					     profile_add_string(profile, line->file) };

		location.line =
			profile_add_line(profile, (struct line){ profile_add_function(profile, function), line->number,
								 location.line, line->start_line });
	}
	kstrobe__store__location__free_unpacked(word, NULL);
	return profile_add_location(profile, location);
}
