// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/timelines.h"

#include <zstd.h>

#include "daemon/capture/clock.h"
#include "lib/batch.h"
#include "lib/error.h"
#include "lib/merge.h"

/* Each has two records with one key: its frame, and a note that is quick to list. */
#define KIND_FRAME "timeline"
#define KIND_NOTE  "timeline-note"
#define NOTE_TYPE  "(tss)" /* its expanded size, `run` and `started_by` */

#define MAX_READ_BYTES ((guint64)128 << 20)

struct timeline {
	gint64 time_ms;
	char *key;
	GBytes *frame, *note;
};

static char *key_at(gint64 time_ms)
{
	return g_strdup_printf("%016" G_GINT64_FORMAT, time_ms);
}

Timeline *timeline_of(const Profile *batch, gint64 time_ms)
{
	g_autofree char *time = key_at(time_ms), *id = g_base64_encode(batch->id, sizeof(batch->id));
	g_autoptr(GBytes) encoded = batch_encode(batch);
	g_autoptr(GVariant) note = g_variant_ref_sink(g_variant_new(NOTE_TYPE, (guint64)g_bytes_get_size(encoded),
								    profile_label_text(batch, 0, LABEL_RUN),
								    profile_label_text(batch, 0, LABEL_STARTED_BY)));
	Timeline *timeline = g_new(Timeline, 1);

	*timeline = (Timeline){ time_ms, g_strjoin(" ", time, id, NULL), batch_compress(encoded),
				g_variant_get_data_as_bytes(note) };
	return timeline;
}

void timeline_destroy(Timeline *timeline)
{
	g_free(timeline->key);
	g_bytes_unref(timeline->frame);
	g_bytes_unref(timeline->note);
	g_free(timeline);
}

gboolean timeline_store(Collector *collector, const Timeline *timeline, GError **error)
{
	gint64 expires_ms = timeline->time_ms + (gint64)(collector->settings->retention.raw_ns / NS_PER_MS);
	Store *store = collector->store;

	return store->put_record(store, KIND_FRAME, timeline->key, timeline->frame, expires_ms, error) &&
	       store->put_record(store, KIND_NOTE, timeline->key, timeline->note, expires_ms, error);
}

/* 0 if it is not wanted. */
static guint64 wanted_bytes(const Wish *wish, const struct store_record *record)
{
	g_autoptr(GVariant) note =
		g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(NOTE_TYPE), record->value, FALSE));
	const char *run, *started_by;
	guint64 bytes;

	g_variant_get(note, "(t&s&s)", &bytes, &run, &started_by);
	return wish_takes_run(wish, run, started_by) ? MIN(bytes, MAX_READ_BYTES + 1) : 0;
}

static gboolean add_stored(Store *store, const char *key, gsize bytes, Merger *merger, GError **error)
{
	g_autofree guint8 *encoded = g_malloc(bytes);
	g_autoptr(GBytes) frame = NULL;
	guint64 length;
	Profile *batch;
	gsize header;

	if (!store_get_record(store, KIND_FRAME, key, &frame, error))
		return FALSE;
	if (!frame)
		return TRUE;
	if (ZSTD_decompress(encoded, bytes, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame)) != bytes)
		return error_failed(error, "a stored timeline is damaged");
	header = varint_read(encoded, bytes, &length);
	batch = batch_decode(encoded + header, bytes - header, error);
	return batch && merger_add(merger, batch, error);
}

Profile *timelines_read(Store *store, const Wish *wish, GError **error)
{
	g_autofree char *first = key_at(wish->since_unix_ms), *last = key_at(wish->until_unix_ms);
	g_autoptr(GArray) notes = store->get_records(store, KIND_NOTE, first, last, error);
	g_autoptr(Merger) merger = merger_create();
	guint64 total = 0;

	if (!notes)
		return NULL;
	for (guint i = 0; i < notes->len; i++)
		total += wanted_bytes(wish, &g_array_index(notes, struct store_record, i));
	if (total > MAX_READ_BYTES) {
		error_usage(error,
			    "the timelines of that time are past the limit of %d MiB; ask for less time, or one run",
			    (int)(MAX_READ_BYTES >> 20));
		return NULL;
	}

	for (guint i = 0; i < notes->len; i++) {
		const struct store_record *note = &g_array_index(notes, struct store_record, i);
		guint64 bytes = wanted_bytes(wish, note);

		if (bytes && !add_stored(store, note->key, bytes, merger, error))
			return NULL;
	}
	return merger_finish(merger, error);
}
