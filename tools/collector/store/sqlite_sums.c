// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/store/sqlite_sums.h"

#include "lib/sum.h"
#include "lib/view.h"
#include "tools/collector/id_map.h"
#include "tools/collector/store/packed_entries.h"
#include "tools/collector/store/sqlite_words.h"

/* So many entries are unpacked at a time, while their places are fetched. */
#define ENTRIES_AHEAD 64

enum column {
	COLUMN_TIME,
	COLUMN_BATCH,
	COLUMN_DURATION,
	COLUMN_SERIES,
	COLUMN_SERVICE,
	COLUMN_WEIGHT,
	COLUMN_SAMPLES,
	COLUMN_ROWID,
};

typedef struct scan {
	Connection *connection;
	sqlite3_stmt *rows;
	gboolean has_batches, has_series;
	IdMap batches, series;
	guint32 group; /* of the current row's series */
} Scan;

static void scan_deinit(Scan *scan)
{
	id_map_deinit(&scan->batches);
	id_map_deinit(&scan->series);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_deinit)

static Scan scan_begin(Connection *connection, const struct store_range *range, const struct store_mapping *series)
{
	Scan scan = { .connection = connection, .has_batches = range->batches != NULL, .has_series = series != NULL };

	scan.rows = connection_prepare(connection,
				       "SELECT time_ms, batch, duration_ms, series, service, weight, samples, rowid"
				       " FROM rows WHERE tier = ? AND time_ms >= ? AND time_ms < ?",
				       "iii", (gint64)range->tier, range->from_ms, range->to_ms);
	for (guint i = 0; range->batches && i < range->batches->len; i++)
		id_map_set(&scan.batches, g_array_index(range->batches, guint64, i), TRUE);
	for (guint i = 0; series && i < series->ids->len; i++)
		id_map_set(&scan.series, g_array_index(series->ids, guint64, i),
			   g_array_index(series->groups, guint32, i));
	return scan;
}

static gint64 number_in(const Scan *scan, enum column column)
{
	return sqlite3_column_int64(scan->rows, column);
}

static gboolean scan_next(Scan *scan)
{
	while (connection_step(scan->connection, scan->rows)) {
		scan->group = id_map_get(&scan->series, number_in(scan, COLUMN_SERIES));
		if ((!scan->has_series || scan->group) &&
		    (!scan->has_batches || id_map_get(&scan->batches, number_in(scan, COLUMN_BATCH))))
			return TRUE;
	}
	return FALSE;
}

/* They last until the next row's are read. */
static struct packed_reader entries_of(Connection *connection, gint64 rowid)
{
	sqlite3_stmt *row = connection_prepare(connection, "SELECT entries FROM rows WHERE rowid = ?", "i", rowid);
	const guint8 *data = connection_step(connection, row) ? sqlite3_column_blob(row, 0) : NULL;

	return packed_reader_of(data, data ? sqlite3_column_bytes(row, 0) : 0);
}

static gboolean has_room(Connection *connection, const GArray *results)
{
	GError *error = NULL;

	if (results->len < STORE_MAX_SUMS)
		return TRUE;
	store_fail_too_many(&error);
	connection_fail(connection, error);
	return FALSE;
}

GArray *sqlite_list_series(Connection *connection, const struct store_range *range)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct store_series));
	g_auto(Scan) scan = scan_begin(connection, range, NULL);
	g_auto(IdMap) places = { 0 };

	while (scan_next(&scan) && has_room(connection, all)) {
		guint64 id = number_in(&scan, COLUMN_SERIES), place = id_map_get(&places, id);
		gint64 duration_ms = number_in(&scan, COLUMN_DURATION);
		gint64 start_ms = number_in(&scan, COLUMN_TIME) - duration_ms / 2;
		struct store_series *series;

		if (!place) {
			g_array_append_val(all, ((struct store_series){ .id = id,
									.service = number_in(&scan, COLUMN_SERVICE),
									.first_ms = start_ms }));
			id_map_set(&places, id, place = all->len);
		}
		series = &g_array_index(all, struct store_series, place - 1);
		amount_add(&series->total,
			   (struct amount){ number_in(&scan, COLUMN_WEIGHT), number_in(&scan, COLUMN_SAMPLES) });
		series->first_ms = MIN(series->first_ms, start_ms);
		series->last_ms = MAX(series->last_ms, start_ms + duration_ms);
	}
	return all;
}

GArray *sqlite_list_labels(Connection *connection, const struct store_choice *choice)
{
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_auto(Scan) scan = scan_begin(connection, &choice->range, &choice->series);
	g_auto(IdMap) seen = { 0 };

	while (scan_next(&scan) && has_room(connection, ids)) {
		struct packed_reader reader = entries_of(connection, number_in(&scan, COLUMN_ROWID));

		while (packed_reader_next(&reader))
			id_map_place(&seen, ids, reader.entry.labels);
	}
	sqlite_words_to_ids(connection, ids);
	return ids;
}

/* Rows that agree in the first two are summed together and apart from all others, which keeps the table small. */
struct chosen_row {
	guint32 series_group;
	gint64 bucket_ms;
	gint64 rowid;
};

struct summing {
	Connection *connection;
	GArray *sums;
	IdMap places; /* in the sums, from 1, by key_of(), for the rows that are summed together */
	gboolean has_labels;
	IdMap labels; /* places in the choice's mapping, from 1, by number; labels of one group have one place */
	const guint32 *labels_groups;
	gboolean by_class;
	IdMap classes; /* each plus 1, by a stack's number */
};

static int compare_parts(const struct chosen_row *a, const struct chosen_row *b)
{
	if (a->series_group != b->series_group)
		return a->series_group < b->series_group ? -1 : 1;
	return (a->bucket_ms > b->bucket_ms) - (a->bucket_ms < b->bucket_ms);
}

static GArray *choose_rows(Connection *connection, const struct store_choice *choice)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct chosen_row));
	g_auto(Scan) scan = scan_begin(connection, &choice->range, &choice->series);

	while (scan_next(&scan)) {
		gint64 time_ms = number_in(&scan, COLUMN_TIME);
		struct chosen_row row = { scan.group, choice->bucket_ms ? time_ms - time_ms % choice->bucket_ms : 0,
					  number_in(&scan, COLUMN_ROWID) };

		g_array_append_val(rows, row);
	}
	g_array_sort(rows, (GCompareFunc)compare_parts);
	return rows;
}

static void map_labels(struct summing *summing, const struct store_mapping *labels)
{
	g_autoptr(GArray) numbers = g_array_copy(labels->ids);
	g_auto(IdMap) firsts = { 0 };

	summing->has_labels = TRUE;
	summing->labels_groups = (const guint32 *)labels->groups->data;
	sqlite_words_to_numbers(summing->connection, numbers);
	for (guint i = 0; i < numbers->len; i++) {
		guint64 number = g_array_index(numbers, guint64, i), group = summing->labels_groups[i];

		if (!id_map_get(&firsts, group))
			id_map_set(&firsts, group, i + 1);
		if (number || !g_array_index(labels->ids, guint64, i))
			id_map_set(&summing->labels, number, id_map_get(&firsts, group));
	}
}

/* An entry's labels are by now their place, which is at most STORE_MAX_SUMS. */
static guint64 key_of(const struct store_entry *entry)
{
	return entry->labels << 40 | entry->stack;
}

static void add_entry(struct summing *summing, const struct chosen_row *row, const struct store_entry *entry)
{
	guint64 place = id_map_get(&summing->places, key_of(entry));
	struct amount *sum;

	if (!place) {
		struct store_sum empty = { .series_group = row->series_group,
					   .labels_group =
						   entry->labels ? summing->labels_groups[entry->labels - 1] : 0,
					   .bucket_ms = row->bucket_ms,
					   .stack = entry->stack };

		if (!has_room(summing->connection, summing->sums))
			return;
		g_array_append_val(summing->sums, empty);
		id_map_set(&summing->places, key_of(entry), place = summing->sums->len);
	}
	sum = &g_array_index(summing->sums, struct store_sum, place - 1).amount;
	sum_add(&sum->weight, entry->amount.weight);
	sum_add(&sum->samples, entry->amount.samples);
}

static guint64 class_of(struct summing *summing, guint64 stack)
{
	guint64 known = id_map_get(&summing->classes, stack);

	if (!known) {
		known = (stack ? sqlite_id_of(summing->connection, stack) % STORE_STACK_CLASSES : 0) + 1;
		id_map_set(&summing->classes, stack, known);
	}
	return known - 1;
}

static void add_row(struct summing *summing, const struct chosen_row *row)
{
	struct packed_reader reader = entries_of(summing->connection, row->rowid);
	struct store_entry entries[ENTRIES_AHEAD];
	gsize count;

	do {
		for (count = 0; count < ENTRIES_AHEAD && packed_reader_next(&reader);) {
			entries[count] = reader.entry;
			entries[count].labels = id_map_get(&summing->labels, reader.entry.labels);
			if (summing->has_labels && !entries[count].labels)
				continue;
			if (summing->by_class)
				entries[count].stack = class_of(summing, reader.entry.stack);
			id_map_prefetch(&summing->places, key_of(&entries[count++]));
		}
		for (gsize i = 0; i < count; i++)
			add_entry(summing, row, &entries[i]);
	} while (count == ENTRIES_AHEAD);
}

GArray *sqlite_sum(Connection *connection, const struct store_choice *choice)
{
	struct summing summing = { .connection = connection,
				   .sums = g_array_new(FALSE, FALSE, sizeof(struct store_sum)),
				   .by_class = choice->by_class };
	g_autoptr(GArray) rows = choose_rows(connection, choice);

	if (choice->labels.ids)
		map_labels(&summing, &choice->labels);
	for (guint i = 0; i < rows->len; i++) {
		const struct chosen_row *row = &g_array_index(rows, struct chosen_row, i);

		add_row(&summing, row);
		if (i + 1 == rows->len || compare_parts(row, row + 1))
			id_map_deinit(&summing.places);
	}
	id_map_deinit(&summing.labels);
	id_map_deinit(&summing.classes);
	return summing.sums;
}
