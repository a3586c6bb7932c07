// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/rollups.h"

#include <xxhash.h>

#include "lib/error.h"
#include "lib/view.h"
#include "tools/collector/choosing.h"
#include "tools/collector/series_book.h"

/* These records never expire, since the retention may be lengthened. */
#define KIND "rollup"

struct record {
	guint64 batches;
	gint64 first_ms, last_ms;
};

struct making {
	Store *store;
	struct store_range range;
	GArray *series;	 /* the raw ones */
	guint32 *groups; /* for each of those, the place of its row from 1, or 0 */
	struct store_batch *batch;
};

static char *key_of(gint64 start_ms)
{
	return g_strdup_printf("%016" G_GINT64_FORMAT, start_ms);
}

static guint64 id_of(gint64 start_ms, guint64 batches)
{
	return XXH3_64bits_withSeed(&batches, sizeof(batches), start_ms);
}

static int compare_hours(const void *a, const void *b)
{
	gint64 first = ((const struct hour *)a)->start_ms, second = ((const struct hour *)b)->start_ms;

	return (first > second) - (first < second);
}

static void note_record(GArray *hours, const IdMap *places, const struct store_record *stored)
{
	gint64 start_ms = g_ascii_strtoll(stored->key, NULL, 10);
	guint place = id_map_get(places, start_ms);
	struct record record;
	struct hour *hour;

	if (g_bytes_get_size(stored->value) != sizeof(record))
		return;
	memcpy(&record, g_bytes_get_data(stored->value, NULL), sizeof(record));
	if (!place)
		g_array_append_val(hours, (struct hour){ .start_ms = start_ms });
	hour = &g_array_index(hours, struct hour, (place ?: hours->len) - 1);

	if (hour->raw_batches <= record.batches)
		hour->state = hour->raw_batches < record.batches ? HOUR_EXPIRED : HOUR_ROLLED;
	hour->id = id_of(start_ms, record.batches);
	hour->first_ms = record.first_ms;
	hour->last_ms = record.last_ms;
}

/* Records are read first. A rollup that is made after that is merely not used. */
GArray *rollups_list_hours(Store *store, gint64 from_ms, gint64 to_ms, GError **error)
{
	gint64 first_ms = from_ms - from_ms % MS_PER_HOUR, last_ms = to_ms - 1 - (to_ms - 1) % MS_PER_HOUR;
	g_autofree char *first = key_of(first_ms), *last = key_of(last_ms);
	g_autoptr(GArray) records = store->get_records(store, KIND, first, last, error);
	g_autoptr(GArray) counts = records ? store->count_batches(store, first_ms, last_ms + MS_PER_HOUR, error) : NULL;
	g_auto(IdMap) places = { 0 };
	GArray *hours;

	if (!counts)
		return NULL;
	hours = g_array_new(FALSE, FALSE, sizeof(struct hour));
	for (guint i = 0; i < counts->len; i++) {
		const struct store_hour *count = &g_array_index(counts, struct store_hour, i);

		g_array_append_val(hours,
				   ((struct hour){ .start_ms = count->start_ms, .raw_batches = count->batches }));
		id_map_set(&places, count->start_ms, hours->len);
	}
	for (guint i = 0; i < records->len; i++)
		note_record(hours, &places, &g_array_index(records, struct store_record, i));
	g_array_sort(hours, compare_hours);
	return hours;
}

/* The place, from 1, of the row that takes @raw. Rates differ among hosts, so a rollup states none. */
static guint32 add_row(struct store_batch *batch, IdMap *places, const SeriesWord *raw)
{
	g_autofree Kstrobe__Store__Label **labels = g_new(Kstrobe__Store__Label *, raw->n_labels);
	g_autoptr(GBytes) value = NULL;
	SeriesWord word = *raw;
	guint64 id;

	word.period = word.frequency_hz = word.n_labels = 0;
	word.labels = labels;
	for (gsize i = 0; i < raw->n_labels; i++)
		if (words_is_rollup_key(raw->labels[i]->key))
			labels[word.n_labels++] = raw->labels[i];
	value = words_pack_series(&word);
	id = words_id_of_series(value);

	if (!id_map_get(places, id)) {
		g_array_append_val(batch->words,
				   ((struct store_word){ id, batch->time_ms / MS_PER_WEEK, g_steal_pointer(&value) }));
		g_array_append_val(
			batch->rows,
			((struct store_row){ .series = id,
					     .service = words_id_of_service(&word),
					     .entries = g_array_new(FALSE, FALSE, sizeof(struct store_entry)) }));
		id_map_set(places, id, batch->rows->len);
	}
	return id_map_get(places, id);
}

static struct store_row *row_at(const struct making *making, guint32 place)
{
	return &g_array_index(making->batch->rows, struct store_row, place - 1);
}

/* Fills the rows from @first to @last. Where that is too much for one sum, it takes each half apart. */
static gboolean fill_rows(const struct making *making, guint32 first, guint32 last, GError **error)
{
	g_auto(Choosing) choosing = choosing_of(making->range, 0);
	guint32 middle = first + (last - first) / 2;
	g_autoptr(GError) fault = NULL;
	g_autoptr(GArray) sums = NULL;

	for (guint i = 0; i < making->series->len; i++)
		if (making->groups[i] >= first && making->groups[i] <= last)
			choosing_add_series(&choosing, &g_array_index(making->series, struct store_series, i),
					    making->groups[i]);
	sums = making->store->sum(making->store, &choosing.asked, &fault);
	if (first < last && g_error_matches(fault, KSTROBE_ERROR, KSTROBE_ERROR_USAGE))
		return fill_rows(making, first, middle, error) && fill_rows(making, middle + 1, last, error);
	if (!sums) {
		g_propagate_error(error, g_steal_pointer(&fault));
		return FALSE;
	}
	if (!store_identify_sums(making->store, sums, error))
		return FALSE;

	for (guint i = 0; i < sums->len; i++) {
		const struct store_sum *sum = &g_array_index(sums, struct store_sum, i);

		g_array_append_val(row_at(making, sum->series_group)->entries,
				   ((struct store_entry){ .stack = sum->stack, .amount = sum->amount }));
	}
	return TRUE;
}

static gboolean sum_hour(struct making *making, struct record *record, GError **error)
{
	g_autoptr(SeriesBook) book = series_book_create(making->store);
	g_autoptr(GArray) series = series_book_list(book, &making->range, error);
	g_autofree guint32 *groups = series ? g_new0(guint32, series->len) : NULL;
	g_auto(IdMap) places = { 0 };

	for (guint i = 0; series && i < series->len; i++) {
		const struct store_series *raw = &g_array_index(series, struct store_series, i);

		record->first_ms = MIN(record->first_ms, raw->first_ms);
		record->last_ms = MAX(record->last_ms, raw->last_ms);
		/* Snapshots do not add up. */
		if (words_snapshot(series_book_get(book, raw->id)))
			continue;
		groups[i] = add_row(making->batch, &places, series_book_get(book, raw->id));
		amount_add(&row_at(making, groups[i])->total, raw->total);
	}
	making->series = series;
	making->groups = groups;
	return series && (!making->batch->rows->len || fill_rows(making, 1, making->batch->rows->len, error));
}

static gboolean store_if_current(const struct making *making, const struct record *record, GError **error)
{
	Store *store = making->store;
	g_autoptr(GArray) counts = store->count_batches(store, making->range.from_ms, making->range.to_ms, error);
	g_autoptr(GBytes) value = g_bytes_new(record, sizeof(*record));
	g_autofree char *key = key_of(making->range.from_ms);

	if (!counts || !counts->len || g_array_index(counts, struct store_hour, 0).batches != record->batches)
		return counts != NULL;
	return store->insert(store, (const struct store_batch *[]){ making->batch }, 1, error) &&
	       store->put_record(store, KIND, key, value, 0, error);
}

gboolean rollups_make(Store *store, const struct hour *hour, GError **error)
{
	struct record record = { hour->raw_batches, G_MAXINT64, 0 };
	struct making making = {
		.store = store,
		.range = { TIER_RAW, hour->start_ms, hour->start_ms + MS_PER_HOUR, NULL },
		.batch = store_batch_create(TIER_HOURLY, id_of(hour->start_ms, hour->raw_batches), hour->start_ms, 0),
	};
	gboolean is_done = sum_hour(&making, &record, error) && store_if_current(&making, &record, error);

	store_batch_destroy(making.batch);
	return is_done;
}
