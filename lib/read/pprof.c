// SPDX-License-Identifier: GPL-2.0
#include "lib/read/pprof.h"

#include "lib/error.h"
#include "lib/frame.h"
#include "lib/pprof.h"
#include "lib/protobuf.h"

#define NO_COLUMN G_MAXSIZE

/* Which of a sample's values a series takes. */
struct columns {
	struct series *series;
	gsize weight;
	gsize samples;
};

/* Each of pprof's tables is indexed by its own choice of ids. An id's number here is its place in the table, from 1. */
struct decoder {
	const Pprof__Profile *message;
	Profile *profile;
	GError *fault; /* the first; decoding goes on with "none" in place of a bad id */
	Intern *mapping_ids, *function_ids, *location_ids;
	guint32 *strings, *binaries, *functions, *locations; /* the profile's ids, by place */
	GArray *columns;
};

static gboolean require(struct decoder *decoder, gboolean condition, const char *fault)
{
	if (!condition && !decoder->fault)
		error_failed(&decoder->fault, "%s", fault);
	return condition;
}

static guint32 string_id(struct decoder *decoder, gint64 index)
{
	if (!require(decoder, (guint64)index < decoder->message->n_string_table, "it refers to a string that it lacks"))
		return 0;
	return decoder->strings[index];
}

static const char *string_at(struct decoder *decoder, gint64 index)
{
	return profile_string(decoder->profile, string_id(decoder, index));
}

static guint32 define(struct decoder *decoder, Intern *ids, guint64 id)
{
	guint32 known = intern_count(ids);
	guint32 place = intern_add(ids, &id, sizeof(id));

	require(decoder, id && place > known, "a mapping, function or location has id 0, or another's id");
	return place;
}

static guint32 place_of(const Intern *ids, guint64 id)
{
	return intern_find(ids, &id, sizeof(id));
}

static void decode_mapping(struct decoder *decoder, const Pprof__Mapping *mapping)
{
	struct binary binary = { string_id(decoder, mapping->filename), string_id(decoder, mapping->build_id), 0 };
	guint32 place = define(decoder, decoder->mapping_ids, mapping->id);

	if (binary.path || binary.build_id)
		decoder->binaries[place] = profile_add_binary(decoder->profile, binary);
}

static void decode_function(struct decoder *decoder, const Pprof__Function *message)
{
	struct function function = {
		.name = string_id(decoder, message->name),
		.linkage_name = string_id(decoder, message->system_name),
		.file = string_id(decoder, message->filename),
	};

	if (function.linkage_name == function.name)
		function.linkage_name = 0;
	decoder->functions[define(decoder, decoder->function_ids, message->id)] =
		profile_add_function(decoder->profile, function);
}

static guint32 decode_lines(struct decoder *decoder, const Pprof__Location *location)
{
	guint32 id = 0;

	if (!require(decoder, location->n_line <= PROFILE_MAX_INLINED,
		     "functions are inlined deeper than the limit of " G_STRINGIFY(PROFILE_MAX_INLINED)))
		return 0;

	for (gsize i = location->n_line; i--;) {
		const Pprof__Line *message = location->line[i];
		guint32 place = place_of(decoder->function_ids, message->function_id);
		gint64 start_line = place ? decoder->message->function[place - 1]->start_line : 0;
		struct line line = { decoder->functions[place], CLAMP(message->line, 0, G_MAXUINT32), id,
				     CLAMP(start_line, 0, G_MAXUINT32) };

		require(decoder, place || !message->function_id, "it refers to a function that it lacks");
		id = profile_add_line(decoder->profile, line);
	}
	return id;
}

static void decode_location(struct decoder *decoder, const Pprof__Location *message)
{
	Profile *profile = decoder->profile;
	/* Like pprof itself, we take a mapping that is not there for none. */
	guint32 place = place_of(decoder->mapping_ids, message->mapping_id);
	const Pprof__Mapping *mapping = place ? decoder->message->mapping[place - 1] : NULL;
	struct location location = { .offset = message->address, .binary = decoder->binaries[place] };
	guint64 start = mapping && mapping->memory_start ? mapping->memory_start : message->address;
	const char *path = profile_string(profile, profile_binary(profile, location.binary)->path);
	guint32 name;

	if (mapping)
		location.offset += mapping->file_offset - mapping->memory_start;
	location.line = decode_lines(decoder, message);

	name = profile_function(profile, profile_line(profile, location.line)->function)->name;
	if (frame_name_is_marker(profile_string(profile, name)))
		location.kind = FRAME_MARKER;
	else if (start >= PPROF_KERNEL_START || g_str_has_prefix(path, "[kernel"))
		location.kind = FRAME_KERNEL;

	place = define(decoder, decoder->location_ids, message->id);
	if (!g_str_equal(profile_string(profile, name), FRAME_NO_STACK))
		decoder->locations[place] = profile_add_location(profile, location);
}

static gboolean counts_next_type(struct decoder *decoder, gsize index)
{
	Pprof__ValueType **types = decoder->message->sample_type;
	const char *name = string_at(decoder, types[index]->type);
	g_autofree char *own_name = NULL;

	if (index + 1 == decoder->message->n_sample_type)
		return FALSE;
	own_name = g_strconcat(string_at(decoder, types[index + 1]->type), "_" PPROF_SAMPLES, NULL);
	return g_str_equal(name, PPROF_SAMPLES) || g_str_equal(name, own_name);
}

static void decode_sample_types(struct decoder *decoder)
{
	const Pprof__Profile *message = decoder->message;

	for (gsize i = 0; i < message->n_sample_type && !decoder->fault; i++) {
		struct columns columns = { .samples = NO_COLUMN };
		const char *event, *unit;

		if (counts_next_type(decoder, i))
			columns.samples = i++;
		columns.weight = i;
		event = string_at(decoder, message->sample_type[i]->type);
		unit = string_at(decoder, message->sample_type[i]->unit);
		if (columns.samples == NO_COLUMN && g_str_equal(unit, UNIT_COUNT))
			columns.samples = i;

		columns.series = profile_add_series(decoder->profile, "", event, unit, "pprof");
		if (message->period_type && g_str_equal(string_at(decoder, message->period_type->type), event))
			columns.series->period = MAX(message->period, 0);
		g_array_append_val(decoder->columns, columns);

		require(decoder, decoder->columns->len == decoder->profile->series->len,
			"it has one sample type twice");
		require(decoder, decoder->columns->len <= PROFILE_MAX_SERIES,
			"it has more sample types than the limit of " G_STRINGIFY(PROFILE_MAX_SERIES));
	}
}

static guint32 decode_labels(struct decoder *decoder, const Pprof__Sample *sample)
{
	struct label labels[PROFILE_MAX_LABELS];

	if (!require(decoder, sample->n_label <= PROFILE_MAX_LABELS,
		     "a sample has more labels than the limit of " G_STRINGIFY(PROFILE_MAX_LABELS)))
		return 0;

	for (gsize i = 0; i < sample->n_label; i++) {
		const Pprof__Label *label = sample->label[i];
		gboolean is_number = !label->str && (label->num || label->num_unit);

		labels[i].key = string_id(decoder, label->key);
		labels[i].text = is_number ? LABEL_IS_NUMBER : string_id(decoder, label->str);
		labels[i].number = label->num;
	}
	return profile_add_label_set(decoder->profile, labels, sample->n_label);
}

static void decode_sample(struct decoder *decoder, const Pprof__Sample *sample)
{
	struct entry entry = { .label_set = decode_labels(decoder, sample) };

	if (!require(decoder, sample->n_value == decoder->message->n_sample_type,
		     "a sample's values do not match the sample types"))
		return;
	for (gsize i = 0; i < sample->n_value; i++)
		require(decoder, sample->value[i] >= 0, "it has negative values, as a difference of two profiles does");

	for (gsize i = sample->n_location_id; i--;) {
		guint32 place = place_of(decoder->location_ids, sample->location_id[i]);

		require(decoder, place != 0, "it refers to a location that it lacks");
		if (decoder->locations[place])
			entry.stack = profile_add_stack(decoder->profile, entry.stack, decoder->locations[place]);
	}

	for (guint i = 0; i < decoder->columns->len; i++) {
		const struct columns *columns = &g_array_index(decoder->columns, struct columns, i);

		entry.weight = sample->value[columns->weight];
		entry.samples = columns->samples == NO_COLUMN ? 0 : sample->value[columns->samples];
		if (entry.weight || entry.samples)
			series_add_entry(columns->series, entry);
	}
}

static void decode_profile(struct decoder *decoder, MessagePool *pool)
{
	const Pprof__Profile *message = decoder->message;

	if (!require(decoder, message->n_sample_type && message->n_string_table && !*message->string_table[0],
		     "it has no sample types or no string table"))
		return;

	decoder->strings = message_pool_array(pool, message->n_string_table, sizeof(guint32));
	decoder->binaries = message_pool_array(pool, message->n_mapping + 1, sizeof(guint32));
	decoder->functions = message_pool_array(pool, message->n_function + 1, sizeof(guint32));
	decoder->locations = message_pool_array(pool, message->n_location + 1, sizeof(guint32));

	for (gsize i = 0; i < message->n_string_table; i++)
		decoder->strings[i] = profile_add_string(decoder->profile, message->string_table[i]);
	for (gsize i = 0; i < message->n_mapping; i++)
		decode_mapping(decoder, message->mapping[i]);
	for (gsize i = 0; i < message->n_function; i++)
		decode_function(decoder, message->function[i]);
	for (gsize i = 0; i < message->n_location; i++)
		decode_location(decoder, message->location[i]);
	decode_sample_types(decoder);
	for (gsize i = 0; i < message->n_sample && !decoder->fault; i++)
		decode_sample(decoder, message->sample[i]);

	for (gsize i = 0; i < message->n_comment; i++)
		profile_add_notice(decoder->profile, string_at(decoder, message->comment[i]));
	decoder->profile->start_unix_ns = message->time_nanos;
	decoder->profile->duration_ns = MAX(message->duration_nanos, 0);
}

Profile *pprof_decode(const guint8 *message, gsize size, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(Profile) profile = profile_create();
	g_autoptr(Intern) mapping_ids = intern_create();
	g_autoptr(Intern) function_ids = intern_create();
	g_autoptr(Intern) location_ids = intern_create();
	g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(struct columns));
	struct decoder decoder = {
		.profile = profile,
		.mapping_ids = mapping_ids,
		.function_ids = function_ids,
		.location_ids = location_ids,
		.columns = columns,
	};

	if (size > PPROF_MAX_BYTES) {
		error_failed(error, "it is larger than the limit of %u MiB", PPROF_MAX_BYTES >> 20);
		return NULL;
	}
	decoder.message = message_pool_unpack(pool, &pprof__profile__descriptor, message, size, error);
	if (!decoder.message)
		return NULL;

	decode_profile(&decoder, pool);
	if (decoder.fault) {
		g_propagate_error(error, decoder.fault);
		return NULL;
	}
	return g_steal_pointer(&profile);
}
