// SPDX-License-Identifier: GPL-2.0
/*
 * Google's pprof format, gzipped. Every frame is given a name, and every mapping says so; otherwise pprof would look
 * the address up in whatever file has that path on the reader's machine.
 *
 * Messages that follow each other read as one, so samples are packed one at a time and never held together.
 */
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#include "lib/format/format.h"
#include "lib/frame.h"
#include "lib/pprof.h"
#include "lib/protobuf.h"
#include "lib/summary.h"

#define GZIP_WINDOW_BITS  (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8

struct mapping_key {
	guint32 binary;
	guint32 is_kernel;
};

/* pprof has the start line in the function. Its tools still sum functions by name. */
struct function_key {
	struct function strings; /* as indexes */
	guint32 start_line;
};

struct writer {
	const struct report *report;
	const Profile *profile;
	FILE *out;
	z_stream gzip;
	GByteArray *packed;
	MessagePool *pool;
	Intern *strings; /* an index is an id - 1 */
	Intern *functions;
	Intern *mapping_keys;
	GPtrArray *mappings;
	guint8 *is_used; /* by location id; the others are not written, so a filter hides their names too */
};

static void write_gzipped(struct writer *writer, const guint8 *data, gsize size, int flush)
{
	guint8 chunk[16 << 10];

	writer->gzip.next_in = data;
	writer->gzip.avail_in = size;
	do {
		writer->gzip.next_out = chunk;
		writer->gzip.avail_out = sizeof(chunk);
		deflate(&writer->gzip, flush);
		fwrite(chunk, 1, sizeof(chunk) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
}

static void write_part(struct writer *writer, const Pprof__Profile *part)
{
	g_byte_array_set_size(writer->packed, pprof__profile__get_packed_size(part));
	pprof__profile__pack(part, writer->packed->data);
	write_gzipped(writer, writer->packed->data, writer->packed->len, Z_NO_FLUSH);
}

static guint32 add_string(struct writer *writer, const char *text)
{
	return intern_add(writer->strings, text, strlen(text) + 1) - 1;
}

static guint32 copy_string(struct writer *writer, guint32 id)
{
	return add_string(writer, profile_string(writer->profile, id));
}

static Pprof__ValueType *value_type(struct writer *writer, const char *type, const char *unit)
{
	Pprof__ValueType *message = message_pool_message(writer->pool, &pprof__value_type__descriptor);

	message->type = add_string(writer, type);
	message->unit = add_string(writer, unit);
	return message;
}

static void add_comments(struct writer *writer, Pprof__Profile *part)
{
	const GPtrArray *all_series = writer->report->series, *notices = writer->profile->notices;
	gsize count = 0;

	MESSAGE_ALLOCATE(writer->pool, part, comment, notices->len + all_series->len);
	for (guint i = 0; i < notices->len; i++)
		part->comment[count++] = add_string(writer, notices->pdata[i]);
	for (guint i = 0; i < all_series->len; i++) {
		g_autofree char *warning = summary_loss_warning(all_series->pdata[i]);

		if (warning)
			part->comment[count++] = add_string(writer, warning);
	}
	part->n_comment = count;
}

static gboolean shares_event(const GPtrArray *all_series, const struct series *series)
{
	for (guint i = 0; i < all_series->len; i++)
		if (all_series->pdata[i] != series &&
		    g_str_equal(((const struct series *)all_series->pdata[i])->event, series->event))
			return TRUE;
	return FALSE;
}

/* Readers pick a sample type by its name alone. The result belongs to @taken. */
static const char *name_type(const GPtrArray *all_series, const struct series *series, GHashTable *taken)
{
	g_autofree char *stem = *series->profiler && shares_event(all_series, series)
					? g_strconcat(series->profiler, "_", series->event, NULL)
					: g_strdup(series->event);
	char *name = g_strdup(stem);

	for (guint number = 2; g_hash_table_contains(taken, name); number++) {
		g_free(name);
		name = g_strdup_printf("%s_%u", stem, number);
	}
	g_hash_table_add(taken, name);
	return name;
}

/* Each series has two sample types: its counts, then its weights. */
static void write_heading(struct writer *writer)
{
	const GPtrArray *all_series = writer->report->series;
	const struct series *first = all_series->pdata[0];
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Pprof__Profile part = PPROF__PROFILE__INIT;

	MESSAGE_ALLOCATE(writer->pool, &part, sample_type, 2UL * all_series->len);
	for (gsize i = 0; i < all_series->len; i++) {
		const struct series *series = all_series->pdata[i];
		const char *name = name_type(all_series, series, taken);
		g_autofree char *own_name = g_strconcat(name, "_" PPROF_SAMPLES, NULL);
		gboolean is_plain = all_series->len == 1 && !g_str_equal(name, PPROF_SAMPLES);

		part.sample_type[2 * i] = value_type(writer, is_plain ? PPROF_SAMPLES : own_name, UNIT_COUNT);
		part.sample_type[2 * i + 1] = value_type(writer, name, series->unit);
	}
	part.default_sample_type = part.sample_type[writer->report->view.measure == MEASURE_WEIGHT]->type;

	part.period_type = part.sample_type[1];
	part.period = (gint64)first->period;
	if (first->frequency_hz && g_str_equal(first->unit, UNIT_NANOSECONDS))
		part.period = 1000000000 / first->frequency_hz;
	part.time_nanos = writer->profile->start_unix_ns;
	part.duration_nanos = (gint64)writer->profile->duration_ns;
	add_comments(writer, &part);
	write_part(writer, &part);
}

/* Adds those labels of @label_set that hold for a sample whose own set is @own. */
static void add_labels(struct writer *writer, GArray *messages, guint32 label_set, guint32 own)
{
	gsize count;
	const struct label *labels = profile_label_set(writer->profile, label_set, &count);

	for (const struct label *label = labels; label < labels + count; label++) {
		Pprof__Label message = PPROF__LABEL__INIT;

		if (profile_find_label(writer->profile, own, label->key) != label)
			continue;

		message.key = copy_string(writer, label->key);
		if (label->text == LABEL_IS_NUMBER) {
			/* pprof drops a 0 that has no unit, and takes the key for the unit where there is none. */
			message.num = label->number;
			message.num_unit = message.key;
		} else {
			message.str = copy_string(writer, label->text);
		}
		g_array_append_val(messages, message);
	}
}

/* A location's id is one more than ours, so that "none" has one too. This one follows them all. */
static guint64 no_stack_location(const Profile *profile)
{
	return intern_count(profile->locations) + 2ULL;
}

static void write_sample(struct writer *writer, const struct entry *entry, gsize series_index)
{
	const Profile *profile = writer->profile;
	g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(Pprof__Label));
	g_autofree gint64 *values = g_new0(gint64, 2UL * writer->report->series->len);
	g_autofree Pprof__Label **label_list = NULL;
	Pprof__Sample sample = PPROF__SAMPLE__INIT, *samples = &sample;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	for (guint32 id = entry->stack; id; id = profile_stack(profile, id)->caller) {
		guint64 location = profile_stack(profile, id)->location + 1;

		writer->is_used[location - 1] = TRUE;
		g_array_append_val(locations, location);
	}
	if (!entry->stack)
		g_array_append_vals(locations, &(guint64){ no_stack_location(profile) }, 1);
	sample.n_location_id = locations->len;
	sample.location_id = (void *)locations->data;

	values[2 * series_index] = (gint64)entry->samples;
	values[2 * series_index + 1] = (gint64)entry->weight;
	sample.n_value = 2UL * writer->report->series->len;
	sample.value = values;

	add_labels(writer, labels, entry->label_set, entry->label_set);
	if (profile->labels != entry->label_set)
		add_labels(writer, labels, profile->labels, entry->label_set);
	label_list = g_new(Pprof__Label *, labels->len);
	for (guint i = 0; i < labels->len; i++)
		label_list[i] = &g_array_index(labels, Pprof__Label, i);
	sample.n_label = labels->len;
	sample.label = label_list;

	part.n_sample = 1;
	part.sample = &samples;
	write_part(writer, &part);
}

/* A binary is mapped whole, from address 0 or from the start of the kernel's half. */
static Pprof__Mapping *mapping_of(struct writer *writer, const struct location *location)
{
	struct mapping_key key = { location->binary, location->kind == FRAME_KERNEL };
	guint32 id = intern_add(writer->mapping_keys, &key, sizeof(key));
	const struct binary *binary = profile_binary(writer->profile, location->binary);
	Pprof__Mapping *mapping;

	if (id <= writer->mappings->len)
		return writer->mappings->pdata[id - 1];

	mapping = message_pool_message(writer->pool, &pprof__mapping__descriptor);
	mapping->id = id;
	mapping->memory_start = key.is_kernel ? PPROF_KERNEL_START : 0;
	mapping->filename = copy_string(writer, binary->path);
	mapping->build_id = copy_string(writer, binary->build_id);
	mapping->has_functions = mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = TRUE;
	g_ptr_array_add(writer->mappings, mapping);
	return mapping;
}

static Pprof__Line *line_message(struct writer *writer, const struct location *location, guint32 id)
{
	Pprof__Line *message = message_pool_message(writer->pool, &pprof__line__descriptor);
	const struct line *line = profile_line(writer->profile, id);
	const struct function *function = profile_function(writer->profile, line->function);
	g_autofree char *name = frame_name(writer->profile, location, id, &(struct view){});
	struct function_key key = { .start_line = line->start_line };

	key.strings.name = add_string(writer, name);
	key.strings.linkage_name = copy_string(writer, function->linkage_name);
	key.strings.file = copy_string(writer, function->file);

	message->function_id = intern_add(writer->functions, &key, sizeof(key));
	message->line = line->number;
	return message;
}

static Pprof__Location *location_message(struct writer *writer, guint32 id)
{
	const Profile *profile = writer->profile;
	const struct location *location = profile_location(profile, id);
	Pprof__Location *message = message_pool_message(writer->pool, &pprof__location__descriptor);
	gsize depth = 1;

	message->id = id + 1;
	if (location->binary || location->kind == FRAME_KERNEL) {
		Pprof__Mapping *mapping = mapping_of(writer, location);

		message->mapping_id = mapping->id;
		message->address = mapping->memory_start + location->offset;
		mapping->memory_limit = MAX(mapping->memory_limit, message->address + 1);
	}

	for (guint32 line = location->line; (line = profile_line(profile, line)->caller);)
		depth++;
	MESSAGE_ALLOCATE(writer->pool, message, line, depth);
	for (guint32 i = 0, line = location->line; i < depth; i++, line = profile_line(profile, line)->caller)
		message->line[i] = line_message(writer, location, line);
	return message;
}

static Pprof__Location *no_stack_message(struct writer *writer)
{
	Pprof__Location *message = location_message(writer, 0);
	struct function_key key = { .strings.name = add_string(writer, FRAME_NO_STACK) };

	message->id = no_stack_location(writer->profile);
	message->line[0]->function_id = intern_add(writer->functions, &key, sizeof(key));
	return message;
}

static void write_tables(struct writer *writer)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;

	MESSAGE_ALLOCATE(writer->pool, &part, location, no_stack_location(writer->profile));
	part.n_location = 0;
	for (guint32 id = 0; id <= intern_count(writer->profile->locations); id++)
		if (writer->is_used[id])
			part.location[part.n_location++] = location_message(writer, id);
	part.location[part.n_location++] = no_stack_message(writer);

	part.n_mapping = writer->mappings->len;
	part.mapping = (Pprof__Mapping **)writer->mappings->pdata;

	MESSAGE_ALLOCATE(writer->pool, &part, function, intern_count(writer->functions));
	for (gsize i = 0; i < part.n_function; i++) {
		const struct function_key *key = intern_key(writer->functions, i + 1, NULL);

		part.function[i] = message_pool_message(writer->pool, &pprof__function__descriptor);
		part.function[i]->id = i + 1;
		part.function[i]->name = key->strings.name;
		part.function[i]->system_name = key->strings.linkage_name;
		part.function[i]->filename = key->strings.file;
		part.function[i]->start_line = key->start_line;
	}

	MESSAGE_ALLOCATE(writer->pool, &part, string_table, intern_count(writer->strings));
	for (gsize i = 0; i < part.n_string_table; i++)
		part.string_table[i] = (char *)intern_key(writer->strings, i + 1, NULL);
	write_part(writer, &part);
}

gboolean format_pprof(const struct report *report, FILE *out, GError **error G_GNUC_UNUSED)
{
	g_autoptr(GByteArray) packed = g_byte_array_new();
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(Intern) strings = intern_create();
	g_autoptr(Intern) functions = intern_create();
	g_autoptr(Intern) mapping_keys = intern_create();
	g_autoptr(GPtrArray) mappings = g_ptr_array_new();
	g_autofree guint8 *is_used = g_new0(guint8, intern_count(report->profile->locations) + 1);
	struct writer writer = {
		.report = report,
		.profile = report->profile,
		.out = out,
		.packed = packed,
		.pool = pool,
		.strings = strings,
		.functions = functions,
		.mapping_keys = mapping_keys,
		.mappings = mappings,
		.is_used = is_used,
	};

	if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("no memory to compress a profile");

	add_string(&writer, "");
	write_heading(&writer);
	for (guint i = 0; i < report->series->len; i++) {
		const GArray *entries = ((const struct series *)report->series->pdata[i])->entries;

		for (guint j = 0; j < entries->len && !ferror(out); j++)
			write_sample(&writer, &g_array_index(entries, struct entry, j), i);
	}
	write_tables(&writer);

	write_gzipped(&writer, NULL, 0, Z_FINISH);
	deflateEnd(&writer.gzip);
	return TRUE;
}
