// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/count_table.h"

#include <string.h>

#include "lib/sum.h"

static guint hash_row(const void *row)
{
	return ((const struct count_row *)row)->tid;
}

/* Idle tasks, and those outside our pid namespace, have only their names to tell them apart. */
static gboolean is_same_thread(const void *a, const void *b)
{
	const struct count_row *left = a, *right = b;

	return left->tid == right->tid && left->pid == right->pid && (left->tid || left->thread == right->thread);
}

CountTable *count_table_create(void)
{
	CountTable *table = g_new(CountTable, 1);

	*table = (CountTable){ profile_create(), g_hash_table_new_full(hash_row, is_same_thread, g_free, NULL),
			       g_string_chunk_new(4096), 0 };
	return table;
}

void count_table_destroy(CountTable *table)
{
	profile_destroy(table->events);
	g_hash_table_unref(table->rows);
	g_string_chunk_free(table->names);
	g_free(table);
}

static struct count_row *find_row(CountTable *table, const Profile *batch, const struct entry *entry)
{
	guint32 label_set = entry->label_set;
	struct count_row key = {
		.pid = profile_label_number(batch, label_set, LABEL_PID),
		.tid = profile_label_number(batch, label_set, LABEL_TID),
		.thread = g_string_chunk_insert_const(table->names, profile_label_text(batch, label_set, LABEL_THREAD)),
		.named_unix_ns = entry->time_unix_ns + (gint64)entry->duration_ns,
		.delay = { DELAY_UNKNOWN, DELAY_UNKNOWN },
	};
	struct count_row *row = g_hash_table_lookup(table->rows, &key);

	if (!row) {
		row = g_memdup2(&key, sizeof(key));
		g_hash_table_add(table->rows, row);
	}
	if (key.named_unix_ns > row->named_unix_ns) {
		row->thread = key.thread;
		row->named_unix_ns = key.named_unix_ns;
	}
	return row;
}

static void add_known(gint64 *sum, gint64 part)
{
	if (part != DELAY_UNKNOWN)
		*sum = MAX(*sum, 0) + part;
}

static void add_series(CountTable *table, const Profile *batch, guint column, Delays *delays)
{
	const struct series *series = batch->series->pdata[column];
	struct series *own =
		profile_add_series(table->events, series->profiler, series->event, series->unit, series->source);

	for (guint i = 0; i < series->losses->len; i++) {
		const struct loss *loss = &g_array_index(series->losses, struct loss, i);

		series_add_loss(own, loss->cause, loss->samples, loss->weight);
	}

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);
		struct count_row *row = find_row(table, batch, entry);

		sum_add(&row->counts[column], entry->weight);
		if (delays && row->delayed_in != table->batches) {
			struct delay delay = delays_take(delays, row->tid);

			add_known(&row->delay.runqueue_ns, delay.runqueue_ns);
			add_known(&row->delay.io_ns, delay.io_ns);
			row->delayed_in = table->batches;
		}
	}
}

void count_table_add(CountTable *table, const Profile *batch, Delays *delays)
{
	if (!table->batches++)
		table->events->start_unix_ns = batch->start_unix_ns;
	table->events->duration_ns += batch->duration_ns;

	if (delays)
		delays_refresh(delays);
	for (guint column = 0; column < batch->series->len; column++)
		add_series(table, batch, column, delays);
}

static int compare_rows(const void *a, const void *b)
{
	const struct count_row *left = *(struct count_row *const *)a, *right = *(struct count_row *const *)b;

	for (gsize i = 0; i < G_N_ELEMENTS(left->counts); i++)
		if (left->counts[i] != right->counts[i])
			return left->counts[i] > right->counts[i] ? -1 : 1;
	return left->tid != right->tid ? (left->tid > right->tid) - (left->tid < right->tid)
				       : strcmp(left->thread, right->thread);
}

GPtrArray *count_table_sort(const CountTable *table)
{
	GPtrArray *rows = g_ptr_array_new();
	GHashTableIter iterator;
	void *row;

	g_hash_table_iter_init(&iterator, table->rows);
	while (g_hash_table_iter_next(&iterator, &row, NULL))
		g_ptr_array_add(rows, row);
	g_ptr_array_sort(rows, compare_rows);
	return rows;
}
