// SPDX-License-Identifier: GPL-2.0
/* A message's tables may hold duplicates, which the profile's cannot, so each id is translated. */
#include <string.h>

#include "lib/batch.h"
#include "lib/batch_message.h"
#include "lib/sum.h"

#define STACKS_AHEAD 16

struct decoder {
	Profile *profile;
	MessagePool *pool;
	guint32 *strings, *binaries, *functions, *lines, *locations, *stacks, *label_sets; /* by the message's ids */
};

static guint32 *ids_for(const struct decoder *decoder, gsize count)
{
	return message_pool_array(decoder->pool, count + 1, sizeof(guint32));
}

static void decode_strings(struct decoder *decoder, const BatchMessage *batch)
{
	decoder->strings = ids_for(decoder, batch->n_strings);
	for (gsize i = 0; i < batch->n_strings; i++)
		decoder->strings[i + 1] = profile_add_string(decoder->profile, batch->strings[i]);
}

static void decode_binaries(struct decoder *decoder, const BatchMessage *batch)
{
	decoder->binaries = ids_for(decoder, batch->n_binaries);
	for (gsize i = 0; i < batch->n_binaries; i++) {
		struct binary binary = {
			.path = decoder->strings[batch->binaries[i]->path],
			.build_id = decoder->strings[batch->binaries[i]->build_id],
			.file_id = decoder->strings[batch->binaries[i]->file_id],
		};

		decoder->binaries[i + 1] = profile_add_binary(decoder->profile, binary);
	}
}

static void decode_functions(struct decoder *decoder, const Kstrobe__V1__Functions *table)
{
	decoder->functions = ids_for(decoder, table->n_name);
	for (gsize i = 0; i < table->n_name; i++) {
		struct function function = {
			.name = decoder->strings[table->name[i]],
			.linkage_name = decoder->strings[table->linkage_name[i]],
			.file = decoder->strings[table->file[i]],
		};

		decoder->functions[i + 1] = profile_add_function(decoder->profile, function);
	}
}

static void decode_lines(struct decoder *decoder, const Kstrobe__V1__Lines *table)
{
	decoder->lines = ids_for(decoder, table->n_function);
	for (gsize i = 0; i < table->n_function; i++) {
		struct line line = {
			.function = decoder->functions[table->function[i]],
			.number = table->number[i],
			.caller = decoder->lines[table->caller[i]],
			.start_line = batch_start_line(table, i + 1),
		};

		decoder->lines[i + 1] = profile_add_line(decoder->profile, line);
	}
}

static void decode_locations(struct decoder *decoder, const Kstrobe__V1__Locations *table)
{
	decoder->locations = ids_for(decoder, table->n_binary);
	for (gsize i = 0; i < table->n_binary; i++) {
		struct location location = {
			.offset = table->offset[i],
			.binary = decoder->binaries[table->binary[i]],
			.line = decoder->lines[table->line[i]],
			.kind = table->kind[i],
		};

		decoder->locations[i + 1] = profile_add_location(decoder->profile, location);
	}
}

/* Stacks keep their ids unless the message has one twice, so those to come can be foreseen. */
static void decode_stacks(struct decoder *decoder, const BatchMessage *batch)
{
	const guint32 *locations = batch->stacks->location;
	gsize count = batch->stacks->n_location;

	decoder->stacks = ids_for(decoder, count);
	intern_reserve(decoder->profile->stacks, count);
	for (guint32 id = 1, next = id + STACKS_AHEAD; id <= count; id++, next++) {
		if (next <= count)
			intern_expect(
				decoder->profile->stacks,
				&(struct stack){ batch_caller(batch, next), decoder->locations[locations[next - 1]] },
				sizeof(struct stack));
		decoder->stacks[id] = profile_add_stack(decoder->profile, decoder->stacks[batch_caller(batch, id)],
							decoder->locations[locations[id - 1]]);
	}
}

static guint32 decode_label_set(const struct decoder *decoder, const Kstrobe__V1__LabelSet *set)
{
	struct label labels[PROFILE_MAX_LABELS];

	for (gsize i = 0; i < set->n_labels; i++) {
		const Kstrobe__V1__Label *label = set->labels[i];

		labels[i] = (struct label){ .key = decoder->strings[label->key] };
		if (label->value_case == KSTROBE__V1__LABEL__VALUE_NUMBER) {
			labels[i].text = LABEL_IS_NUMBER;
			labels[i].number = label->number;
		} else if (label->value_case == KSTROBE__V1__LABEL__VALUE_TEXT) {
			labels[i].text = decoder->strings[label->text];
		}
	}
	return profile_add_label_set(decoder->profile, labels, set->n_labels);
}

static void decode_series(const struct decoder *decoder, const Kstrobe__V1__Series *message)
{
	struct series *series =
		profile_add_series(decoder->profile, message->profiler, message->event, message->unit, message->source);
	guint64 time_ns = decoder->profile->start_unix_ns;

	series->period = message->period;
	series->frequency_hz = message->frequency_hz;
	sum_add(&series->throttled, message->throttled);

	for (gsize i = 0; i < message->n_stack; i++) {
		struct entry entry = {
			.stack = decoder->stacks[message->stack[i]],
			.label_set = decoder->label_sets[message->label_set[i]],
			.weight = message->weight[i],
			.samples = message->samples[i],
		};

		if (message->n_time_step_ns) {
			time_ns += message->time_step_ns[i];
			entry.time_unix_ns = (gint64)time_ns;
			entry.duration_ns = time_ns ? message->duration_ns[i] : 0;
		}
		g_array_append_val(series->entries, entry);
	}
	series_settle_entries(series);
	for (gsize i = 0; i < message->n_losses; i++)
		series_add_loss(series, message->losses[i]->cause, message->losses[i]->samples,
				message->losses[i]->weight);
}

Profile *batch_to_profile(const BatchMessage *batch)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	Profile *profile = profile_create();
	struct decoder decoder = { .profile = profile, .pool = pool };

	memcpy(profile->id, batch->id.data, PROFILE_ID_BYTES);
	profile->start_unix_ns = batch->start_unix_ns;
	profile->duration_ns = batch->duration_ns;
	for (gsize i = 0; i < batch->n_notices; i++)
		profile_add_notice(profile, batch->notices[i]);

	decode_strings(&decoder, batch);
	decode_binaries(&decoder, batch);
	decode_functions(&decoder, batch->functions);
	decode_lines(&decoder, batch->lines);
	decode_locations(&decoder, batch->locations);
	decode_stacks(&decoder, batch);

	decoder.label_sets = ids_for(&decoder, batch->n_label_sets);
	for (gsize i = 0; i < batch->n_label_sets; i++)
		decoder.label_sets[i + 1] = decode_label_set(&decoder, batch->label_sets[i]);
	profile->labels = decoder.label_sets[batch->labels];

	for (gsize i = 0; i < batch->n_series; i++)
		decode_series(&decoder, batch->series[i]);
	return profile;
}

Profile *batch_decode(const guint8 *message, gsize size, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const BatchMessage *batch = batch_unpack(pool, message, size, error);

	return batch ? batch_to_profile(batch) : NULL;
}
