// SPDX-License-Identifier: GPL-2.0
/* The message borrows the profile's strings, and uses its ids as they are. */
#include "lib/batch.h"

#include <zstd.h>

#include "kstrobe/v1/batch.pb-c.h"
#include "lib/protobuf.h"

#define COMPRESSION_LEVEL 3

static void encode_strings(const Profile *profile, Kstrobe__V1__Batch *batch, MessagePool *pool)
{
	MESSAGE_ALLOCATE(pool, batch, strings, intern_count(profile->strings));
	for (gsize i = 0; i < batch->n_strings; i++)
		batch->strings[i] = (char *)profile_string(profile, i + 1);
}

static void encode_binaries(const Profile *profile, Kstrobe__V1__Batch *batch, MessagePool *pool)
{
	MESSAGE_ALLOCATE(pool, batch, binaries, intern_count(profile->binaries));
	for (gsize i = 0; i < batch->n_binaries; i++) {
		const struct binary *binary = profile_binary(profile, i + 1);

		batch->binaries[i] = message_pool_message(pool, &kstrobe__v1__binary__descriptor);
		batch->binaries[i]->path = binary->path;
		batch->binaries[i]->build_id = binary->build_id;
		batch->binaries[i]->file_id = binary->file_id;
	}
}

static Kstrobe__V1__Functions *encode_functions(const Profile *profile, MessagePool *pool)
{
	Kstrobe__V1__Functions *table = message_pool_message(pool, &kstrobe__v1__functions__descriptor);
	gsize count = intern_count(profile->functions);

	MESSAGE_ALLOCATE(pool, table, name, count);
	MESSAGE_ALLOCATE(pool, table, linkage_name, count);
	MESSAGE_ALLOCATE(pool, table, file, count);
	for (gsize i = 0; i < count; i++) {
		const struct function *function = profile_function(profile, i + 1);

		table->name[i] = function->name;
		table->linkage_name[i] = function->linkage_name;
		table->file[i] = function->file;
	}
	return table;
}

static Kstrobe__V1__Lines *encode_lines(const Profile *profile, MessagePool *pool)
{
	Kstrobe__V1__Lines *table = message_pool_message(pool, &kstrobe__v1__lines__descriptor);
	gsize count = intern_count(profile->lines);
	gboolean has_start_lines = FALSE;

	MESSAGE_ALLOCATE(pool, table, function, count);
	MESSAGE_ALLOCATE(pool, table, number, count);
	MESSAGE_ALLOCATE(pool, table, caller, count);
	MESSAGE_ALLOCATE(pool, table, start_line, count);
	for (gsize i = 0; i < count; i++) {
		const struct line *line = profile_line(profile, i + 1);

		table->function[i] = line->function;
		table->number[i] = line->number;
		table->caller[i] = line->caller;
		table->start_line[i] = line->start_line;
		has_start_lines |= line->start_line != 0;
	}
	if (!has_start_lines)
		table->n_start_line = 0;
	return table;
}

static Kstrobe__V1__Locations *encode_locations(const Profile *profile, MessagePool *pool)
{
	Kstrobe__V1__Locations *table = message_pool_message(pool, &kstrobe__v1__locations__descriptor);
	gsize count = intern_count(profile->locations);

	MESSAGE_ALLOCATE(pool, table, binary, count);
	MESSAGE_ALLOCATE(pool, table, offset, count);
	MESSAGE_ALLOCATE(pool, table, line, count);
	MESSAGE_ALLOCATE(pool, table, kind, count);
	for (gsize i = 0; i < count; i++) {
		const struct location *location = profile_location(profile, i + 1);

		table->binary[i] = location->binary;
		table->offset[i] = location->offset;
		table->line[i] = location->line;
		table->kind[i] = location->kind;
	}
	return table;
}

static Kstrobe__V1__Stacks *encode_stacks(const Profile *profile, MessagePool *pool)
{
	Kstrobe__V1__Stacks *table = message_pool_message(pool, &kstrobe__v1__stacks__descriptor);
	gsize count = intern_count(profile->stacks);

	MESSAGE_ALLOCATE(pool, table, caller_distance, count);
	MESSAGE_ALLOCATE(pool, table, location, count);
	for (gsize i = 0; i < count; i++) {
		const struct stack *stack = profile_stack(profile, i + 1);

		table->caller_distance[i] = stack->caller ? i + 1 - stack->caller : 0;
		table->location[i] = stack->location;
	}
	return table;
}

static Kstrobe__V1__LabelSet *encode_label_set(const Profile *profile, guint32 id, MessagePool *pool)
{
	Kstrobe__V1__LabelSet *set = message_pool_message(pool, &kstrobe__v1__label_set__descriptor);
	gsize count;
	const struct label *labels = profile_label_set(profile, id, &count);

	MESSAGE_ALLOCATE(pool, set, labels, count);
	for (gsize i = 0; i < count; i++) {
		Kstrobe__V1__Label *label = message_pool_message(pool, &kstrobe__v1__label__descriptor);

		label->key = labels[i].key;
		if (labels[i].text == LABEL_IS_NUMBER) {
			label->value_case = KSTROBE__V1__LABEL__VALUE_NUMBER;
			label->number = labels[i].number;
		} else {
			label->value_case = KSTROBE__V1__LABEL__VALUE_TEXT;
			label->text = labels[i].text;
		}
		set->labels[i] = label;
	}
	return set;
}

/* Steps wrap around, as they do when they are read. */
static void encode_times(const struct series *series, guint64 time_ns, Kstrobe__V1__Series *message, MessagePool *pool)
{
	MESSAGE_ALLOCATE(pool, message, time_step_ns, series->entries->len);
	MESSAGE_ALLOCATE(pool, message, duration_ns, series->entries->len);
	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);

		message->time_step_ns[i] = (gint64)(entry->time_unix_ns - time_ns);
		message->duration_ns[i] = entry->duration_ns;
		time_ns = entry->time_unix_ns;
	}
}

static Kstrobe__V1__Series *encode_series(const Profile *profile, const struct series *series, MessagePool *pool)
{
	Kstrobe__V1__Series *message = message_pool_message(pool, &kstrobe__v1__series__descriptor);
	gsize count = series->entries->len;

	message->profiler = series->profiler;
	message->event = series->event;
	message->unit = series->unit;
	message->source = series->source;
	message->period = series->period;
	message->frequency_hz = series->frequency_hz;
	message->throttled = series->throttled;

	MESSAGE_ALLOCATE(pool, message, stack, count);
	MESSAGE_ALLOCATE(pool, message, label_set, count);
	MESSAGE_ALLOCATE(pool, message, weight, count);
	MESSAGE_ALLOCATE(pool, message, samples, count);
	for (gsize i = 0; i < count; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);

		message->stack[i] = entry->stack;
		message->label_set[i] = entry->label_set;
		message->weight[i] = entry->weight;
		message->samples[i] = entry->samples;
	}
	if (series_has_times(series))
		encode_times(series, profile->start_unix_ns, message, pool);

	MESSAGE_ALLOCATE(pool, message, losses, series->losses->len);
	for (gsize i = 0; i < message->n_losses; i++) {
		const struct loss *loss = &g_array_index(series->losses, struct loss, i);

		message->losses[i] = message_pool_message(pool, &kstrobe__v1__loss__descriptor);
		message->losses[i]->cause = loss->cause;
		message->losses[i]->samples = loss->samples;
		message->losses[i]->weight = loss->weight;
	}
	return message;
}

static GBytes *encode(const Profile *profile, GBytes *(*pack)(const ProtobufCMessage *message))
{
	g_autoptr(MessagePool) pool = message_pool_create();
	Kstrobe__V1__Batch batch = KSTROBE__V1__BATCH__INIT;

	batch.id = (ProtobufCBinaryData){ sizeof(profile->id), (guint8 *)profile->id };
	batch.start_unix_ns = profile->start_unix_ns;
	batch.duration_ns = profile->duration_ns;
	batch.labels = profile->labels;
	batch.n_notices = profile->notices->len;
	batch.notices = (char **)profile->notices->pdata;

	encode_strings(profile, &batch, pool);
	encode_binaries(profile, &batch, pool);
	batch.functions = encode_functions(profile, pool);
	batch.lines = encode_lines(profile, pool);
	batch.locations = encode_locations(profile, pool);
	batch.stacks = encode_stacks(profile, pool);

	MESSAGE_ALLOCATE(pool, &batch, label_sets, intern_count(profile->label_sets));
	for (gsize i = 0; i < batch.n_label_sets; i++)
		batch.label_sets[i] = encode_label_set(profile, i + 1, pool);

	MESSAGE_ALLOCATE(pool, &batch, series, profile->series->len);
	for (gsize i = 0; i < batch.n_series; i++)
		batch.series[i] = encode_series(profile, profile->series->pdata[i], pool);

	return pack(&batch.base);
}

GBytes *batch_encode(const Profile *profile)
{
	return encode(profile, message_pack_delimited);
}

GBytes *batch_pack(const Profile *profile)
{
	return encode(profile, message_pack);
}

GBytes *batch_compress(GBytes *encoded)
{
	gsize size;
	const void *data = g_bytes_get_data(encoded, &size);
	gsize capacity = ZSTD_compressBound(size);
	void *frame = g_malloc(capacity);
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (!context)
		g_error("no memory to compress a batch");
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	size = ZSTD_compress2(context, frame, capacity, data, size);
	ZSTD_freeCCtx(context);

	/* There is room for the worst case, so only memory can have been short. */
	if (ZSTD_isError(size))
		g_error("cannot compress a batch: %s", ZSTD_getErrorName(size));
	return g_bytes_new_take(g_realloc(frame, size), size);
}
