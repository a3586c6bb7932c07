// SPDX-License-Identifier: GPL-2.0
/* OTLP/HTTP: a batch is one request, with a resource for each service and container, and a profile for each event. */
#include <xxhash.h>

#define ZLIB_CONST
#include <zlib.h>

#include "daemon/capture/clock.h"
#include "daemon/sinks/push/export.h"
#include "daemon/sinks/push/otlp_dictionary.h"
#include "daemon/sinks/push/protocol.h"
#include "lib/error.h"
#include "lib/summary.h"

/* The specification's limit, before compression. */
#define MAX_BODY_BYTES	  (64U << 20)
#define GZIP_WINDOW_BITS  (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8

#define LABEL_TRACE_ID "trace_id"
#define LABEL_SPAN_ID  "span_id"

static const char *const owner_keys[] = { LABEL_SERVICE, LABEL_HOST, LABEL_CONTAINER, LABEL_POD, NULL };

/* Labels that OpenTelemetry's conventions have a name for. */
static const struct {
	const char *label, *attribute;
} conventions[] = {
	{ LABEL_SERVICE, "service.name" },
	{ LABEL_HOST, "host.name" },
	{ LABEL_CONTAINER, "container.id" },
	{ LABEL_POD, "k8s.pod.uid" },
	{ LABEL_PID, "process.pid" },
	{ LABEL_EXECUTABLE, "process.executable.path" },
	{ LABEL_CGROUP, "process.linux.cgroup" },
	{ LABEL_TID, "thread.id" },
	{ LABEL_THREAD, "thread.name" },
	{ LABEL_CPU, "cpu.logical_number" },
};

struct writer {
	const Profile *profile;
	MessagePool *pool;
	OtlpDictionary *dictionary;
	Otlp__Sample **patterns; /* by label set: a sample with its attributes and link; or NULL */
};

/* NULL for a label that a program has given one of the conventions' names, since that would pass for ours. */
static const char *attribute_key(const Profile *profile, const struct label *label)
{
	const char *key = profile_string(profile, label->key);

	for (gsize i = 0; i < G_N_ELEMENTS(conventions); i++) {
		if (g_str_equal(key, conventions[i].label))
			return conventions[i].attribute;
		if (g_str_equal(key, conventions[i].attribute))
			return NULL;
	}
	return key;
}

static Otlp__Value *value_of(const struct writer *writer, const struct label *label)
{
	Otlp__Value *value;

	if (label->text != LABEL_IS_NUMBER)
		return otlp_dictionary_text(writer->dictionary, profile_string(writer->profile, label->text));
	value = message_pool_message(writer->pool, &otlp__value__descriptor);
	value->kind_case = OTLP__VALUE__KIND_INT_VALUE;
	value->int_value = label->number;
	return value;
}

static const Otlp__Sample *pattern_of(const struct writer *writer, guint32 label_set)
{
	gsize count;
	const struct label *labels = profile_label_set(writer->profile, label_set, &count);
	Otlp__Sample *sample = writer->patterns[label_set];

	if (sample)
		return sample;
	sample = writer->patterns[label_set] = message_pool_message(writer->pool, &otlp__sample__descriptor);
	sample->link_index = otlp_dictionary_add_link(writer->dictionary,
						      profile_label_text(writer->profile, label_set, LABEL_TRACE_ID),
						      profile_label_text(writer->profile, label_set, LABEL_SPAN_ID));

	sample->attribute_indices = message_pool_array(writer->pool, count, sizeof(gint32));
	for (gsize i = 0; i < count; i++) {
		const char *key = attribute_key(writer->profile, &labels[i]);

		if (key &&
		    !(sample->link_index && (g_str_equal(key, LABEL_TRACE_ID) || g_str_equal(key, LABEL_SPAN_ID))))
			sample->attribute_indices[sample->n_attribute_indices++] =
				otlp_dictionary_add_attribute(writer->dictionary, key, value_of(writer, &labels[i]));
	}
	return sample;
}

static Otlp__Sample *create_sample(const struct writer *writer, const struct entry *entry)
{
	Otlp__Sample *sample = message_pool_message(writer->pool, &otlp__sample__descriptor);

	*sample = *pattern_of(writer, entry->label_set);
	sample->stack_index = otlp_dictionary_add_stack(writer->dictionary, entry->stack);
	MESSAGE_ALLOCATE(writer->pool, sample, values, 1);
	sample->values[0] = (gint64)entry->weight;
	return sample;
}

/* It is the same whenever the batch is sent, so a server can tell a repeat. */
static ProtobufCBinaryData identify(const struct writer *writer, guint slice_number)
{
	XXH128_canonical_t *id = message_pool_array(writer->pool, 1, sizeof(*id));

	XXH128_canonicalFromHash(id, XXH3_128bits_withSeed(writer->profile->id, PROFILE_ID_BYTES, slice_number));
	return (ProtobufCBinaryData){ sizeof(id->digest), id->digest };
}

static void set_types(const struct writer *writer, const struct series *series, Otlp__Profile *message)
{
	message->sample_type = message_pool_message(writer->pool, &otlp__value_type__descriptor);
	message->sample_type->type_strindex = otlp_dictionary_add_string(writer->dictionary, series->event);
	message->sample_type->unit_strindex = otlp_dictionary_add_string(writer->dictionary, series->unit);

	/* A wait weighs its own length, and Pyroscope knows such a profile by its lack of a period. */
	if (g_str_equal(series->event, EXPORT_TYPE_OFF_CPU))
		return;
	message->period_type = message->sample_type;
	message->period = (gint64)series->period;
	if (series->frequency_hz && g_str_equal(series->unit, UNIT_NANOSECONDS))
		message->period = (gint64)(NS_PER_SECOND / series->frequency_hz);
}

static Otlp__Profile *create_profile(const struct writer *writer, const struct series *series, guint slice_number)
{
	Otlp__Profile *message = message_pool_message(writer->pool, &otlp__profile__descriptor);
	g_autofree char *losses = summary_loss_warning(series);

	set_types(writer, series, message);
	message->time_unix_nano = writer->profile->start_unix_ns;
	message->duration_nano = writer->profile->duration_ns;
	message->profile_id = identify(writer, slice_number);
	if (losses) {
		MESSAGE_ALLOCATE(writer->pool, message, attribute_indices, 1);
		message->attribute_indices[0] = otlp_dictionary_add_attribute(
			writer->dictionary, "kstrobe.losses", otlp_dictionary_text(writer->dictionary, losses));
	}

	MESSAGE_ALLOCATE(writer->pool, message, samples, series->entries->len);
	for (guint i = 0; i < series->entries->len; i++)
		message->samples[i] = create_sample(writer, &g_array_index(series->entries, struct entry, i));
	return message;
}

/* With room for a profile of each series. */
static Otlp__ResourceProfiles *create_resource(const struct writer *writer, guint32 owner)
{
	Otlp__ResourceProfiles *message = message_pool_message(writer->pool, &otlp__resource_profiles__descriptor);
	Otlp__ScopeProfiles *scoped = message_pool_message(writer->pool, &otlp__scope_profiles__descriptor);
	gsize count;
	const struct label *labels = profile_label_set(writer->profile, owner, &count);

	message->resource = message_pool_message(writer->pool, &otlp__resource__descriptor);
	MESSAGE_ALLOCATE(writer->pool, message->resource, attributes, count);
	for (gsize i = 0; i < count; i++) {
		Otlp__KeyValue *attribute = message_pool_message(writer->pool, &otlp__key_value__descriptor);

		attribute->key = (char *)attribute_key(writer->profile, &labels[i]);
		attribute->value = value_of(writer, &labels[i]);
		message->resource->attributes[i] = attribute;
	}

	scoped->scope = message_pool_message(writer->pool, &otlp__scope__descriptor);
	scoped->scope->name = "kstrobe";
	scoped->scope->version = KSTROBE_VERSION;
	scoped->profiles = message_pool_array(writer->pool, writer->profile->series->len, sizeof(void *));
	MESSAGE_ALLOCATE(writer->pool, message, scope_profiles, 1);
	message->scope_profiles[0] = scoped;
	return message;
}

static GBytes *write_request(const Export *batch)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(OtlpDictionary) dictionary = otlp_dictionary_create(batch->profile, pool);
	g_autoptr(Intern) owners = intern_create();
	const struct writer writer = { batch->profile, pool, dictionary,
				       message_pool_array(pool, intern_count(batch->profile->label_sets) + 1,
							  sizeof(void *)) };
	Otlp__Request request = OTLP__REQUEST__INIT;

	request.resource_profiles = message_pool_array(pool, batch->slices->len, sizeof(void *));
	for (guint i = 0; i < batch->slices->len; i++) {
		const struct slice *slice = batch->slices->pdata[i];
		guint32 at = intern_add(owners, &slice->owner, sizeof(slice->owner)) - 1;
		Otlp__ScopeProfiles *scoped;

		if (at == request.n_resource_profiles)
			request.resource_profiles[request.n_resource_profiles++] =
				create_resource(&writer, slice->owner);
		scoped = request.resource_profiles[at]->scope_profiles[0];
		scoped->profiles[scoped->n_profiles++] = create_profile(&writer, &slice->series, i);
	}
	request.dictionary = otlp_dictionary_message(dictionary);
	return message_pack(&request.base);
}

static GBytes *gzip(GBytes *plain)
{
	z_stream stream = { .next_in = g_bytes_get_data(plain, NULL), .avail_in = g_bytes_get_size(plain) };
	guint8 *data;

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
		g_error("no memory to compress a profile");
	stream.avail_out = deflateBound(&stream, stream.avail_in);
	stream.next_out = data = g_malloc(stream.avail_out);
	deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	return g_bytes_new_take(data, stream.total_out);
}

static gboolean pack(const Destination *destination, GBytes *const *frames, guint count G_GNUC_UNUSED,
		     GPtrArray *parcels, GError **error)
{
	g_autoptr(Export) batch = export_create(frames[0], owner_keys, (const char *const *)destination->labels, error);
	g_autoptr(GBytes) request = batch && batch->slices->len ? write_request(batch) : NULL;

	if (request && g_bytes_get_size(request) > MAX_BODY_BYTES)
		return error_failed(error, "it is larger than the limit of %u MiB", MAX_BODY_BYTES >> 20);
	if (request)
		protocol_add_parcel(parcels, "/v1development/profiles", gzip(request));
	return batch != NULL;
}

static gboolean check_reply(GBytes *reply, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Otlp__Response *response = message_pool_unpack_bytes(pool, &otlp__response__descriptor, reply, NULL);
	const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;

	return !partial || !partial->rejected_profiles ||
	       error_failed(error, "the server rejects %" G_GINT64_FORMAT " of its profiles: %s",
			    partial->rejected_profiles, partial->error_message);
}

const struct protocol protocol_otlp = {
	.name = "otlp",
	.headers = (const char *const[]){ "Content-Type: application/x-protobuf", "Content-Encoding: gzip", NULL },
	.max_batches = 1,
	.refusals = { 400, 413, 422, 500 },
	.pack = pack,
	.check_reply = check_reply,
};
