// SPDX-License-Identifier: GPL-2.0
/*
 * A message's tables may hold duplicates, which the profile's cannot, so each id is translated. A table's map grows as
 * the table is read. An id that points at its own entry or a later one is thus out of range, which rules out cycles.
 */
#include "lib/batch.h"

#include <string.h>

#include "kstrobe/v1/batch.pb-c.h"
#include "lib/error.h"
#include "lib/protobuf.h"
#include "lib/sum.h"

G_STATIC_ASSERT((int)FRAME_KERNEL == KSTROBE__V1__FRAME_KIND__FRAME_KIND_KERNEL);
G_STATIC_ASSERT((int)FRAME_MARKER == KSTROBE__V1__FRAME_KIND__FRAME_KIND_MARKER);

struct id_map {
	const char *name;
	guint32 *ids; /* the profile's, by the message's */
	gsize count;
};

struct decoder {
	Profile *profile;
	MessagePool *pool;
	GError *fault; /* the first; decoding goes on with id 0 in place of a bad one */
	struct id_map strings, binaries, functions, lines, locations, stacks, label_sets;
};

static void map_init(struct decoder *decoder, struct id_map *map, const char *name, gsize capacity)
{
	map->name = name;
	map->ids = message_pool_array(decoder->pool, capacity + 1, sizeof(*map->ids));
}

static void map_append(struct id_map *map, guint32 id)
{
	map->ids[++map->count] = id;
}

static guint32 translate(struct decoder *decoder, const struct id_map *map, guint32 id)
{
	if (id <= map->count)
		return map->ids[id];
	if (!decoder->fault)
		error_failed(&decoder->fault, "it refers to %s %u, where only %zu are defined", map->name, id,
			     map->count);
	return 0;
}

static gboolean require(struct decoder *decoder, gboolean condition, const char *fault)
{
	if (!condition && !decoder->fault)
		error_failed(&decoder->fault, "%s", fault);
	return condition;
}

/* How many rows of a table to read: none, if its columns disagree. */
static gsize table_rows(struct decoder *decoder, const gsize *lengths, gsize columns)
{
	for (gsize i = 1; i < columns; i++)
		if (!require(decoder, lengths[i] == lengths[0], "the columns of a table differ in length"))
			return 0;
	return lengths[0];
}

#define TABLE_ROWS(decoder, ...) table_rows(decoder, (gsize[]){ __VA_ARGS__ }, G_N_ELEMENTS(((gsize[]){ __VA_ARGS__ })))

static void decode_strings(struct decoder *decoder, const Kstrobe__V1__Batch *batch)
{
	map_init(decoder, &decoder->strings, "string", batch->n_strings);
	for (gsize i = 0; i < batch->n_strings; i++)
		map_append(&decoder->strings, profile_add_string(decoder->profile, batch->strings[i]));
}

static void decode_binaries(struct decoder *decoder, const Kstrobe__V1__Batch *batch)
{
	map_init(decoder, &decoder->binaries, "binary", batch->n_binaries);
	for (gsize i = 0; i < batch->n_binaries; i++) {
		struct binary binary = {
			.path = translate(decoder, &decoder->strings, batch->binaries[i]->path),
			.build_id = translate(decoder, &decoder->strings, batch->binaries[i]->build_id),
			.file_id = translate(decoder, &decoder->strings, batch->binaries[i]->file_id),
		};

		map_append(&decoder->binaries, profile_add_binary(decoder->profile, binary));
	}
}

static void decode_functions(struct decoder *decoder, const Kstrobe__V1__Functions *table)
{
	gsize count = table ? TABLE_ROWS(decoder, table->n_name, table->n_linkage_name, table->n_file) : 0;

	map_init(decoder, &decoder->functions, "function", count);
	for (gsize i = 0; i < count; i++) {
		struct function function = {
			.name = translate(decoder, &decoder->strings, table->name[i]),
			.linkage_name = translate(decoder, &decoder->strings, table->linkage_name[i]),
			.file = translate(decoder, &decoder->strings, table->file[i]),
		};

		map_append(&decoder->functions, profile_add_function(decoder->profile, function));
	}
}

static void decode_lines(struct decoder *decoder, const Kstrobe__V1__Lines *table)
{
	gsize count = table ? TABLE_ROWS(decoder, table->n_function, table->n_number, table->n_caller) : 0;
	g_autofree guint32 *depths = g_new0(guint32, count + 1);

	map_init(decoder, &decoder->lines, "line", count);
	for (gsize i = 0; i < count; i++) {
		struct line line = {
			.function = translate(decoder, &decoder->functions, table->function[i]),
			.number = table->number[i],
			.caller = translate(decoder, &decoder->lines, table->caller[i]),
		};
		guint32 id = profile_add_line(decoder->profile, line);

		depths[id] = depths[line.caller] + 1;
		require(decoder, depths[id] <= PROFILE_MAX_INLINED,
			"functions are inlined deeper than the limit of " G_STRINGIFY(PROFILE_MAX_INLINED));
		map_append(&decoder->lines, id);
	}
}

static void decode_locations(struct decoder *decoder, const Kstrobe__V1__Locations *table)
{
	gsize count = table ? TABLE_ROWS(decoder, table->n_binary, table->n_offset, table->n_line, table->n_kind) : 0;

	map_init(decoder, &decoder->locations, "location", count);
	for (gsize i = 0; i < count; i++) {
		struct location location = {
			.offset = table->offset[i],
			.binary = translate(decoder, &decoder->binaries, table->binary[i]),
			.line = translate(decoder, &decoder->lines, table->line[i]),
			/* A kind from a newer writer is shown as plain code. */
			.kind = (guint32)table->kind[i] <= FRAME_MARKER ? (guint32)table->kind[i] : FRAME_NATIVE,
		};

		map_append(&decoder->locations, profile_add_location(decoder->profile, location));
	}
}

static void decode_stacks(struct decoder *decoder, const Kstrobe__V1__Stacks *table)
{
	gsize count = table ? TABLE_ROWS(decoder, table->n_caller_distance, table->n_location) : 0;

	map_init(decoder, &decoder->stacks, "stack", count);
	for (gsize i = 0; i < count; i++) {
		guint32 distance = table->caller_distance[i];
		guint32 location = translate(decoder, &decoder->locations, table->location[i]);
		guint32 caller = 0;

		if (distance && require(decoder, distance <= i, "a frame's caller lies before the first frame"))
			caller = decoder->stacks.ids[i + 1 - distance];
		map_append(&decoder->stacks, profile_add_stack(decoder->profile, caller, location));
	}
}

static guint32 decode_label_set(struct decoder *decoder, const Kstrobe__V1__LabelSet *set)
{
	struct label labels[PROFILE_MAX_LABELS];
	gsize distinct;
	guint32 id;

	if (!require(decoder, set->n_labels <= PROFILE_MAX_LABELS,
		     "a sample has more labels than the limit of " G_STRINGIFY(PROFILE_MAX_LABELS)))
		return 0;

	for (gsize i = 0; i < set->n_labels; i++) {
		const Kstrobe__V1__Label *label = set->labels[i];

		labels[i] = (struct label){ .key = translate(decoder, &decoder->strings, label->key) };
		if (label->value_case == KSTROBE__V1__LABEL__VALUE_NUMBER) {
			labels[i].text = LABEL_IS_NUMBER;
			labels[i].number = label->number;
		} else if (label->value_case == KSTROBE__V1__LABEL__VALUE_TEXT) {
			labels[i].text = translate(decoder, &decoder->strings, label->text);
		}
	}

	id = profile_add_label_set(decoder->profile, labels, set->n_labels);
	profile_label_set(decoder->profile, id, &distinct);
	require(decoder, distinct == set->n_labels, "a set of labels has one key twice");
	return id;
}

static void decode_series(struct decoder *decoder, const Kstrobe__V1__Series *message)
{
	gsize count =
		TABLE_ROWS(decoder, message->n_stack, message->n_label_set, message->n_weight, message->n_samples);
	struct series *series =
		profile_add_series(decoder->profile, message->profiler, message->event, message->unit, message->source);
	gboolean has_times = message->n_time_step_ns || message->n_duration_ns;
	guint64 time_ns = decoder->profile->start_unix_ns;

	series->period = message->period;
	series->frequency_hz = message->frequency_hz;
	sum_add(&series->throttled, message->throttled);
	if (has_times)
		count = TABLE_ROWS(decoder, count, message->n_time_step_ns, message->n_duration_ns);

	for (gsize i = 0; i < count; i++) {
		struct entry entry = {
			.stack = translate(decoder, &decoder->stacks, message->stack[i]),
			.label_set = translate(decoder, &decoder->label_sets, message->label_set[i]),
			.weight = message->weight[i],
			.samples = message->samples[i],
		};

		if (has_times) {
			time_ns += message->time_step_ns[i];
			entry.time_unix_ns = (gint64)time_ns;
			entry.duration_ns = time_ns ? MIN(message->duration_ns[i], SUM_MAX) : 0;
		}
		series_add_entry(series, entry);
	}

	if (!require(decoder, message->n_losses <= PROFILE_MAX_LOSSES,
		     "it has more causes of loss than the limit of " G_STRINGIFY(PROFILE_MAX_LOSSES)))
		return;
	for (gsize i = 0; i < message->n_losses; i++)
		series_add_loss(series, message->losses[i]->cause, message->losses[i]->samples,
				message->losses[i]->weight);
}

static void decode_batch(struct decoder *decoder, const Kstrobe__V1__Batch *batch)
{
	Profile *profile = decoder->profile;

	if (!require(decoder, batch->id.len == PROFILE_ID_BYTES, "it has no id of 16 bytes") ||
	    !require(decoder, batch->n_series <= PROFILE_MAX_SERIES,
		     "it has more series than the limit of " G_STRINGIFY(PROFILE_MAX_SERIES)))
		return;

	memcpy(profile->id, batch->id.data, PROFILE_ID_BYTES);
	profile->start_unix_ns = batch->start_unix_ns;
	sum_add(&profile->duration_ns, batch->duration_ns);
	for (gsize i = 0; i < batch->n_notices; i++)
		profile_add_notice(profile, batch->notices[i]);

	decode_strings(decoder, batch);
	decode_binaries(decoder, batch);
	decode_functions(decoder, batch->functions);
	decode_lines(decoder, batch->lines);
	decode_locations(decoder, batch->locations);
	decode_stacks(decoder, batch->stacks);

	map_init(decoder, &decoder->label_sets, "label set", batch->n_label_sets);
	for (gsize i = 0; i < batch->n_label_sets; i++)
		map_append(&decoder->label_sets, decode_label_set(decoder, batch->label_sets[i]));
	profile->labels = translate(decoder, &decoder->label_sets, batch->labels);

	for (gsize i = 0; i < batch->n_series; i++)
		decode_series(decoder, batch->series[i]);
}

Profile *batch_decode(const guint8 *message, gsize size, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(Profile) profile = profile_create();
	struct decoder decoder = { .profile = profile, .pool = pool };
	const Kstrobe__V1__Batch *batch;

	if (size > BATCH_MAX_BYTES) {
		error_failed(error, "it is larger than the limit of %u MiB", BATCH_MAX_BYTES >> 20);
		return NULL;
	}
	batch = message_pool_unpack(pool, &kstrobe__v1__batch__descriptor, message, size, error);
	if (!batch)
		return NULL;

	decode_batch(&decoder, batch);
	if (decoder.fault) {
		g_propagate_error(error, decoder.fault);
		return NULL;
	}
	return g_steal_pointer(&profile);
}
