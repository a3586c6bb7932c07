// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/count_formats.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "lib/format/json.h"
#include "lib/text.h"
#include "lib/view.h"

#define COLUMN_WIDTH 14

static const struct series *event_at(const CountTable *table, guint column)
{
	return table->events->series->pdata[column];
}

static guint event_count(const CountTable *table)
{
	return table->events->series->len;
}

static int column_width(const CountTable *table, guint column)
{
	return (int)MAX(strlen(event_at(table, column)->event), COLUMN_WIDTH);
}

static void print_amount(int width, gint64 value, const char *unit)
{
	g_autofree char *text = value == DELAY_UNKNOWN ? g_strdup("-") : amount_describe(value, unit);

	printf("  %*s", width, text);
}

static void print_table(const CountTable *table, guint64 offset_ns)
{
	g_autoptr(GPtrArray) rows = count_table_sort(table);

	printf("%sFrom %.3f s to %.3f s\n%8s %8s", offset_ns ? "\n" : "", (double)offset_ns / 1e9,
	       (double)(offset_ns + table->events->duration_ns) / 1e9, "pid", "tid");
	for (guint column = 0; column < event_count(table); column++)
		printf("  %*s", column_width(table, column), event_at(table, column)->event);
	printf("  %*s  %*s  thread\n", COLUMN_WIDTH, "runqueue delay", COLUMN_WIDTH, "I/O delay");

	for (guint i = 0; i < rows->len; i++) {
		const struct count_row *row = rows->pdata[i];
		g_autofree char *name = text_for_terminal(row->thread);

		printf("%8u %8u", row->pid, row->tid);
		for (guint column = 0; column < event_count(table); column++)
			print_amount(column_width(table, column), (gint64)row->counts[column],
				     event_at(table, column)->unit);
		print_amount(COLUMN_WIDTH, row->delay.runqueue_ns, UNIT_NANOSECONDS);
		print_amount(COLUMN_WIDTH, row->delay.io_ns, UNIT_NANOSECONDS);
		printf("  %s\n", name);
	}
}

static void print_csv_delay(gint64 delay_ns)
{
	putchar(',');
	if (delay_ns != DELAY_UNKNOWN)
		printf("%" G_GINT64_FORMAT, delay_ns);
}

static void print_csv(const CountTable *table, guint64 offset_ns)
{
	g_autoptr(GPtrArray) rows = count_table_sort(table);

	if (!offset_ns) {
		fputs("start_unix_ns,duration_ns,pid,tid,thread", stdout);
		for (guint column = 0; column < event_count(table); column++)
			printf(",%s", event_at(table, column)->event);
		puts(",runqueue_delay_ns,io_delay_ns");
	}

	for (guint i = 0; i < rows->len; i++) {
		const struct count_row *row = rows->pdata[i];
		g_autofree char *name = text_for_csv(row->thread);

		printf("%" G_GINT64_FORMAT ",%" G_GUINT64_FORMAT ",%u,%u,%s", table->events->start_unix_ns,
		       table->events->duration_ns, row->pid, row->tid, name);
		for (guint column = 0; column < event_count(table); column++)
			printf(",%" G_GUINT64_FORMAT, row->counts[column]);
		print_csv_delay(row->delay.runqueue_ns);
		print_csv_delay(row->delay.io_ns);
		putchar('\n');
	}
}

static json_t *json_delay(gint64 delay_ns)
{
	return delay_ns == DELAY_UNKNOWN ? json_null() : json_integer(delay_ns);
}

static json_t *json_row(const CountTable *table, const struct count_row *row)
{
	json_t *object = json_pack("{sI sI ss}", "pid", (json_int_t)row->pid, "tid", (json_int_t)row->tid, "thread",
				   row->thread);

	for (guint column = 0; column < event_count(table); column++)
		json_object_set_new(object, event_at(table, column)->event,
				    json_integer((json_int_t)row->counts[column]));
	json_object_set_new(object, "runqueue_delay_ns", json_delay(row->delay.runqueue_ns));
	json_object_set_new(object, "io_delay_ns", json_delay(row->delay.io_ns));
	return object;
}

static void print_json(const CountTable *table, guint64 offset_ns G_GNUC_UNUSED)
{
	g_autoptr(GPtrArray) rows = count_table_sort(table);
	json_t *events = json_array(), *threads = json_array();
	json_auto_t *object =
		json_pack("{sI sI so so}", "start_unix_ns", (json_int_t)table->events->start_unix_ns, "duration_ns",
			  (json_int_t)table->events->duration_ns, "events", events, "rows", threads);

	for (guint column = 0; column < event_count(table); column++) {
		const struct series *series = event_at(table, column);

		json_array_append_new(events, json_pack("{ss ss so}", "event", series->event, "unit", series->unit,
							"lost", json_of_losses(series)));
	}
	for (guint i = 0; i < rows->len; i++)
		json_array_append_new(threads, json_row(table, rows->pdata[i]));
	json_dumpf(object, stdout, JSON_ENSURE_ASCII | JSON_COMPACT);
	putchar('\n');
}

const struct count_format *count_format_find(const char *name)
{
	static const struct count_format formats[] = {
		{ "text", print_table, FALSE },
		{ "csv", print_csv, TRUE },
		{ "json", print_json, TRUE },
	};

	for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
		if (!g_ascii_strcasecmp(formats[i].name, name))
			return &formats[i];
	return NULL;
}
