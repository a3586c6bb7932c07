// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/words.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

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
	       g_strv_contains((const char *const[]){ "host", "kernel", "arch", NULL }, key);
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

guint64 words_id_of_service(const SeriesWord *word)
{
	return hash_text(words_label_text(word, LABEL_SERVICE));
}

static char *text_of(const Profile *profile, guint32 id)
{
	return (char *)profile_string(profile, id);
}

Kstrobe__Store__Label *words_label_of(MessagePool *pool, const Profile *profile, const struct label *label)
{
	Kstrobe__Store__Label *word = message_pool_message(pool, &kstrobe__store__label__descriptor);

	word->key = text_of(profile, label->key);
	if (label->text == LABEL_IS_NUMBER) {
		word->value_case = KSTROBE__STORE__LABEL__VALUE_NUMBER;
		word->number = label->number;
	} else {
		word->value_case = KSTROBE__STORE__LABEL__VALUE_TEXT;
		word->text = text_of(profile, label->text);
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

static guint64 *ids_for(MessagePool *pool, const Intern *table)
{
	return message_pool_array(pool, (gsize)intern_count(table) + 1, sizeof(guint64));
}

/* Tables refer only to earlier tables and entries, so each is one pass. */
struct word_ids words_identify(MessagePool *pool, const Profile *profile)
{
	guint64 *strings = ids_for(pool, profile->strings), *binaries = ids_for(pool, profile->binaries);
	guint64 *functions = ids_for(pool, profile->functions), *lines = ids_for(pool, profile->lines);
	struct word_ids ids = { ids_for(pool, profile->locations), ids_for(pool, profile->stacks),
				message_pool_array(pool, (gsize)intern_count(profile->stacks) + 1, sizeof(guint32)) };

	for (guint32 id = 1; id <= intern_count(profile->strings); id++)
		strings[id] = hash_text(profile_string(profile, id));
	for (guint32 id = 1; id <= intern_count(profile->binaries); id++) {
		const struct binary *binary = profile_binary(profile, id);

		binaries[id] =
			HASH(SEED_BINARY, strings[binary->path], strings[binary->build_id], strings[binary->file_id]);
	}
	for (guint32 id = 1; id <= intern_count(profile->functions); id++) {
		const struct function *function = profile_function(profile, id);

		functions[id] = HASH(SEED_FUNCTION, strings[function->name], strings[function->linkage_name],
				     strings[function->file]);
	}
	for (guint32 id = 1; id <= intern_count(profile->lines); id++) {
		const struct line *line = profile_line(profile, id);

		lines[id] = HASH(SEED_LINE, functions[line->function], line->number, lines[line->caller]);
	}
	for (guint32 id = 0; id <= intern_count(profile->locations); id++) {
		const struct location *location = profile_location(profile, id);

		ids.locations[id] = HASH(SEED_LOCATION, binaries[location->binary], location->offset,
					 lines[location->line], location->kind);
	}
	for (guint32 id = 1; id <= intern_count(profile->stacks); id++) {
		const struct stack *stack = profile_stack(profile, id);

		ids.stacks[id] = HASH(SEED_STACK, ids.stacks[stack->caller], ids.locations[stack->location]);
		ids.depths[id] = ids.depths[stack->caller] + 1;
	}
	return ids;
}

GBytes *words_pack_stack(const Profile *profile, const struct word_ids *ids, guint32 stack)
{
	gsize depth = ids->depths[stack];
	guint64 *locations = g_new(guint64, depth);

	for (; stack; stack = profile_stack(profile, stack)->caller)
		locations[ids->depths[stack] - 1] = ids->locations[profile_stack(profile, stack)->location];
	return g_bytes_new_take(locations, depth * sizeof(*locations));
}

GBytes *words_pack_location(const Profile *profile, guint32 id)
{
	const struct location *location = profile_location(profile, id);
	const struct binary *binary = profile_binary(profile, location->binary);
	g_autoptr(MessagePool) pool = message_pool_create();
	Kstrobe__Store__Location word = KSTROBE__STORE__LOCATION__INIT;
	gsize count = 0;

	word.path = text_of(profile, binary->path);
	word.build_id = text_of(profile, binary->build_id);
	word.file_id = text_of(profile, binary->file_id);
	word.offset = location->offset;
	word.kind = location->kind;

	for (guint32 line = location->line; line; line = profile_line(profile, line)->caller)
		count++;
	MESSAGE_ALLOCATE(pool, &word, lines, count);
	for (const struct line *line = profile_line(profile, location->line); count--;
	     line = profile_line(profile, line->caller)) {
		const struct function *function = profile_function(profile, line->function);

		word.lines[count] = message_pool_message(pool, &kstrobe__store__line__descriptor);
		word.lines[count]->name = text_of(profile, function->name);
		word.lines[count]->linkage_name = text_of(profile, function->linkage_name);
		word.lines[count]->file = text_of(profile, function->file);
		word.lines[count]->number = line->number;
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

		location.line = profile_add_line(
			profile, (struct line){ profile_add_function(profile, function), line->number, location.line });
	}
	kstrobe__store__location__free_unpacked(word, NULL);
	return profile_add_location(profile, location);
}
