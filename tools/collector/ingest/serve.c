// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/ingest/serve.h"

#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "daemon/capture/clock.h"
#include "lib/batch.h"
#include "lib/error.h"
#include "lib/protobuf.h"
#include "lib/query/time_range.h"
#include "lib/read/input.h"
#include "lib/read/pprof.h"
#include "tools/collector/ingest/digest.h"
#include "tools/collector/timelines.h"
#include "tools/collector/upkeep.h"

#define MAX_BATCHES	   1024
#define MAX_EXPANDED_BYTES ((gsize)64 << 20)
/* Past the first, a body may expand only by the second. Real ones expand by less than 20. */
#define ANY_EXPANDED_BYTES ((gsize)4 << 20)
#define MAX_EXPANSION	   200
#define MAX_ADDED_LABELS   32
#define MAX_AHEAD_MS	   MS_PER_HOUR

/* What one request brings. */
typedef struct delivery {
	Collector *collector;
	GPtrArray *batches;
	GPtrArray *timelines;
	gsize word_bytes;
} Delivery;

static Delivery delivery_for(Collector *collector)
{
	return (Delivery){ collector, g_ptr_array_new_with_free_func((GDestroyNotify)store_batch_destroy),
			   g_ptr_array_new_with_free_func((GDestroyNotify)timeline_destroy), 0 };
}

static void delivery_deinit(Delivery *delivery)
{
	g_ptr_array_unref(delivery->batches);
	g_ptr_array_unref(delivery->timelines);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Delivery, delivery_deinit)

static gboolean admit(const Delivery *delivery, gint64 time_ms, GError **error)
{
	if (delivery->batches->len == MAX_BATCHES)
		return http_fail(error, 413, "a request may have at most %d batches", MAX_BATCHES);
	if (time_ms < upkeep_horizon(delivery->collector->settings).raw_ms)
		return http_fail(error, 422, "it is older than the collector's retention.raw");
	if (time_ms > store_now_ms() + MAX_AHEAD_MS)
		return http_fail(error, 422,
				 "its time is more than an hour ahead of the collector's; check the clocks");
	return TRUE;
}

static gboolean add_rows(Delivery *delivery, const BatchMessage *message, GError **error)
{
	struct store_batch *batch = digest_batch(message, delivery->collector->writer, &delivery->word_bytes, error);

	if (batch)
		g_ptr_array_add(delivery->batches, batch);
	return batch != NULL;
}

static gboolean add_profile(Delivery *delivery, const Profile *profile, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GBytes) packed = batch_pack(profile);
	g_autoptr(GError) fault = NULL;
	const BatchMessage *message =
		batch_unpack(pool, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), &fault);

	return message ? add_rows(delivery, message, error) : http_fail(error, 413, "%s", fault->message);
}

static void sum_over_time(struct series *series)
{
	g_autoptr(GArray) entries = series_take_entries(series);

	for (guint i = 0; i < entries->len; i++) {
		struct entry entry = g_array_index(entries, struct entry, i);

		entry.time_unix_ns = 0;
		entry.duration_ns = 0;
		series_add_entry(series, entry);
	}
}

/* A batch with times is kept whole beside its sums. */
static gboolean add_timed(Delivery *delivery, const BatchMessage *message, GError **error)
{
	g_autoptr(Profile) profile = batch_to_profile(message);

	g_ptr_array_add(delivery->timelines, timeline_of(profile, digest_time_ms(message)));
	for (guint i = 0; i < profile->series->len; i++)
		sum_over_time(profile->series->pdata[i]);
	return add_profile(delivery, profile, error);
}

static gboolean add_message(Delivery *delivery, const BatchMessage *message, GError **error)
{
	if (!admit(delivery, digest_time_ms(message), error))
		return FALSE;
	for (gsize i = 0; i < message->n_series; i++)
		if (message->series[i]->n_time_step_ns)
			return add_timed(delivery, message, error);
	return add_rows(delivery, message, error);
}

static gboolean delivery_store(const Delivery *delivery, GError **error)
{
	for (guint i = 0; i < delivery->timelines->len; i++)
		if (!timeline_store(delivery->collector, delivery->timelines->pdata[i], error))
			return FALSE;
	return writer_write(delivery->collector->writer, delivery->batches, error);
}

static gsize expansion_limit(gsize body_bytes)
{
	return CLAMP(body_bytes * MAX_EXPANSION, ANY_EXPANDED_BYTES, MAX_EXPANDED_BYTES);
}

static gboolean fail_expansion(GError **error)
{
	return http_fail(error, 413, "a body may expand to %zu MiB, and past %zu MiB only to %d times its size",
			 MAX_EXPANDED_BYTES >> 20, ANY_EXPANDED_BYTES >> 20, MAX_EXPANSION);
}

/* Pages that are not written to cost nothing, so the buffer has the size of the limit. */
static guint8 *expand(const GByteArray *body, gsize *size, GError **error)
{
	gsize limit = expansion_limit(body->len);
	g_autofree guint8 *content = g_malloc(limit);

	*size = ZSTD_decompress(content, limit, body->data, body->len);
	if (ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall)
		fail_expansion(error);
	else if (ZSTD_isError(*size) || !*size)
		error_usage(error, "the body must be whole batches, as in a file of kstrobe's (zstd: %s)",
			    *size ? ZSTD_getErrorName(*size) : "it is empty");
	else
		return g_steal_pointer(&content);
	return NULL;
}

static gboolean add_batches(Delivery *delivery, const GByteArray *body, GError **error)
{
	g_autoptr(Turn) turn = turnstile_enter(delivery->collector->decoding);
	gsize size, header;
	g_autofree guint8 *content = expand(body, &size, error);
	guint64 length;

	for (gsize at = 0; content && at < size; at += header + length) {
		g_autoptr(GError) fault = NULL;
		g_autoptr(MessagePool) pool = message_pool_create();
		const BatchMessage *message;

		header = varint_read(content + at, size - at, &length);
		if (!header || length > size - at - header)
			return error_usage(error, "batch %u is cut short", delivery->batches->len + 1);
		message = batch_unpack(pool, content + at + header, length, &fault);
		if (!message || !add_message(delivery, message, &fault))
			return http_fail(error, message ? fault->code : 400, "batch %u: %s", delivery->batches->len + 1,
					 fault->message);
	}
	return content != NULL;
}

gboolean ingest_serve_batches(Collector *collector, Request *request, GError **error)
{
	g_auto(Delivery) delivery = delivery_for(collector);

	return add_batches(&delivery, request->body, error) && delivery_store(&delivery, error);
}

static gboolean add_labels(Profile *profile, char **pairs, GError **error)
{
	if (pairs && g_strv_length(pairs) > MAX_ADDED_LABELS)
		return http_fail(error, 413, "a profile may be given at most %d labels", MAX_ADDED_LABELS);
	for (char **pair = pairs; pair && *pair; pair++) {
		g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
		struct label label = { 0 };

		if (g_strv_length(parts) < 2 || !*parts[0])
			return error_usage(error, "label takes KEY=VALUE, not '%s'", *pair);
		label.key = profile_add_string(profile, parts[0]);
		label.text = profile_add_string(profile, parts[1]);
		profile->labels = profile_change_label(profile, profile->labels, label.key, &label);
	}
	return TRUE;
}

/* The same bytes with the same labels are the same batch. */
static void identify(Profile *profile, const guint8 *data, gsize size, char **pairs)
{
	guint64 seed = 0;
	XXH128_hash_t hash;

	for (char **pair = pairs; pair && *pair; pair++)
		seed += XXH3_64bits(*pair, strlen(*pair));
	hash = XXH3_128bits_withSeed(data, size, seed);
	memcpy(profile->id, &hash, sizeof(profile->id));
}

static Profile *read_pprof(const Request *request, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", request->body_fd);
	gsize limit = expansion_limit(lseek(request->body_fd, 0, SEEK_END)), size;
	g_autoptr(Input) input = input_open(path, error);
	const guint8 *data = input ? input_peek(input, limit + 1, &size) : NULL;
	g_autoptr(GError) fault = NULL;
	Profile *profile;

	if (!input || (size > limit && !fail_expansion(error)))
		return NULL;
	profile = input_check(input, NULL) ? pprof_decode(data, size, &fault) : NULL;
	if (profile)
		identify(profile, data, size, request_parameters(request, "label"));
	else
		error_usage(error, "the body is no pprof: %s", fault ? fault->message : "its gzip is cut or damaged");
	return profile;
}

static gboolean add_pprof(Delivery *delivery, const Request *request, GError **error)
{
	g_autoptr(Turn) turn = turnstile_enter(delivery->collector->decoding);
	g_autoptr(Profile) profile = read_pprof(request, error);
	const char *time = request_parameter(request, "time");

	if (!profile || !add_labels(profile, request_parameters(request, "label"), error) ||
	    (time && !time_range_parse_moment("time", time, &profile->start_unix_ns, error)))
		return FALSE;
	if (!profile->start_unix_ns)
		return error_usage(error, "the pprof states no time; add one, as in time=@1740839400");
	return admit(delivery, middle_unix_ns(profile->start_unix_ns, profile->duration_ns) / (gint64)NS_PER_MS,
		     error) &&
	       add_profile(delivery, profile, error);
}

gboolean ingest_serve_pprof(Collector *collector, Request *request, GError **error)
{
	g_auto(Delivery) delivery = delivery_for(collector);

	return add_pprof(&delivery, request, error) && delivery_store(&delivery, error);
}
