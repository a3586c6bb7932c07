// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/store/sqlite_sums.h"

#include "lib/view.h"
#include "tools/collector/id_map.h"
#include "tools/collector/store/packed_entries.h"

enum column {
	COLUMN_TIME,
	COLUMN_BATCH,
	COLUMN_DURATION,
	COLUMN_SERIES,
	COLUMN_SERVICE,
	COLUMN_WEIGHT,
	COLUMN_SAMPLES,
	COLUMN_ENTRIES,
};

/* A column is read from the disk only if it is asked for. */
#define ROWS_OF(columns)                                                               \
	"SELECT time_ms, batch, duration_ms, series, service, weight, samples" columns \
	" FROM rows WHERE tier = ? AND time_ms >= ? AND time_ms < ?"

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

	scan.rows = connection_prepare(connection, series ? ROWS_OF(", entries") : ROWS_OF(""), "iii",
				       (gint64)range->tier, range->from_ms, range->to_ms);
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

static struct packed_reader entries_in(const Scan *scan)
{
	const guint8 *data = sqlite3_column_blob(scan->rows, COLUMN_ENTRIES);

	return packed_reader_of(data, sqlite3_column_bytes(scan->rows, COLUMN_ENTRIES));
}

static guint64 look_up(Connection *connection, const char *sql, guint64 key)
{
	sqlite3_stmt *statement = connection_prepare(connection, sql, "i", key);

	return connection_step(connection, statement) ? sqlite3_column_int64(statement, 0) : 0;
}

guint64 sqlite_number_of(Connection *connection, guint64 id)
{
	return id ? look_up(connection, "SELECT number FROM words WHERE id = ?", id) : 0;
}

static guint64 id_of(Connection *connection, guint64 number)
{
	return number ? look_up(connection, "SELECT id FROM words WHERE number = ?", number) : 0;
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
		for (struct packed_reader reader = entries_in(&scan); packed_reader_next(&reader);) {
			if (id_map_get(&seen, reader.entry.labels))
				continue;
			id_map_set(&seen, reader.entry.labels, TRUE);
			g_array_append_val(ids, (guint64){ id_of(connection, reader.entry.labels) });
		}
	}
	return ids;
}

/* All that tells sums apart but their stacks. */
struct context {
	guint32 series_group, labels_group;
	gint64 bucket_ms;
};

struct summing {
	GArray *sums;
	Intern *contexts;
	IdMap places; /* in the sums, from 1, by context and the stack's number */
	IdMap labels; /* groups by number */
};

static void add_row(struct summing *summing, const Scan *scan, const struct store_choice *choice)
{
	gint64 time_ms = number_in(scan, COLUMN_TIME);
	struct context context = { scan->group, 0, choice->bucket_ms ? time_ms - time_ms % choice->bucket_ms : 0 };
	guint64 context_id = 0;

	for (struct packed_reader reader = entries_in(scan); packed_reader_next(&reader);) {
		guint32 labels_group = id_map_get(&summing->labels, reader.entry.labels);
		guint64 key, place;

		if (choice->labels.ids && !labels_group)
			continue;
		if (!context_id || labels_group != context.labels_group) {
			context.labels_group = labels_group;
			context_id = intern_add(summing->contexts, &context, sizeof(context));
		}

		/* There are fewer than 2^24 contexts, since each has a sum. */
		key = reader.entry.stack << 24 | context_id;
		place = id_map_get(&summing->places, key);
		if (!place) {
			if (!has_room(scan->connection, summing->sums))
				return;
			g_array_append_val(summing->sums, ((struct store_sum){ context.series_group,
									       labels_group,
									       context.bucket_ms,
									       reader.entry.stack,
									       {} }));
			id_map_set(&summing->places, key, place = summing->sums->len);
		}
		amount_add(&g_array_index(summing->sums, struct store_sum, place - 1).amount, reader.entry.amount);
	}
}

static void name_stacks(Connection *connection, GArray *sums)
{
	g_auto(IdMap) ids = { 0 };

	for (guint i = 0; i < sums->len; i++) {
		guint64 *stack = &g_array_index(sums, struct store_sum, i).stack, id = id_map_get(&ids, *stack);

		if (!id && (id = id_of(connection, *stack)))
			id_map_set(&ids, *stack, id);
		*stack = id;
	}
}

GArray *sqlite_sum(Connection *connection, const struct store_choice *choice)
{
	struct summing summing = { .sums = g_array_new(FALSE, FALSE, sizeof(struct store_sum)),
				   .contexts = intern_create() };
	g_auto(Scan) scan = scan_begin(connection, &choice->range, &choice->series);

	for (guint i = 0; choice->labels.ids && i < choice->labels.ids->len; i++) {
		guint64 id = g_array_index(choice->labels.ids, guint64, i), number = sqlite_number_of(connection, id);

		if (number || !id)
			id_map_set(&summing.labels, number, g_array_index(choice->labels.groups, guint32, i));
	}
	while (scan_next(&scan))
		add_row(&summing, &scan, choice);
	name_stacks(connection, summing.sums);

	intern_destroy(summing.contexts);
	id_map_deinit(&summing.places);
	id_map_deinit(&summing.labels);
	return summing.sums;
}
