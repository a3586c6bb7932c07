// SPDX-License-Identifier: GPL-2.0
/*
 * store_driver CONFIG: calls the store's functions for stores.py. A line of input is a name and its arguments. Each
 * result is a line, and "ok" or "error MESSAGE" ends them. A list is its length and its items; bytes are . and base64.
 */
#include <stdio.h>

#include "tools/collector/settings.h"

#define NUMBER " %" G_GUINT64_FORMAT

static char *rest_of_line;

static guint64 read_number(void)
{
	return g_ascii_strtoull(strsep(&rest_of_line, " "), NULL, 10);
}

static gint64 read_time(void)
{
	return (gint64)read_number();
}

static GBytes *read_bytes(void)
{
	gsize size;
	guchar *data = g_base64_decode(strsep(&rest_of_line, " ") + 1, &size);

	return g_bytes_new_take(data, size);
}

static char *read_text(void)
{
	g_autoptr(GBytes) bytes = read_bytes();

	return g_strndup(g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes));
}

/* A length of -1 is NULL. */
static GArray *read_list(guint item_size)
{
	guint64 count = read_number();
	GArray *list = count == G_MAXUINT64 ? NULL : g_array_new(FALSE, FALSE, item_size);

	while (list && count--)
		g_array_append_vals(list, &(guint64){ read_number() }, 1);
	return list;
}

static struct amount read_amount(void)
{
	guint64 weight = read_number();

	return (struct amount){ weight, read_number() };
}

static void read_row(struct store_row *row)
{
	row->series = read_number();
	row->service = read_number();
	row->total = read_amount();
	row->entries = g_array_new(FALSE, FALSE, sizeof(struct store_entry));
	for (guint64 left = read_number(); left; left--) {
		struct store_entry entry = { .labels = read_number() };

		entry.stack = read_number();
		entry.amount = read_amount();
		g_array_append_val(row->entries, entry);
	}
}

static struct store_batch *read_batch(void)
{
	struct store_batch *batch = store_batch_create(read_number(), 0, 0, 0);

	batch->id = read_number();
	batch->time_ms = read_time();
	batch->duration_ms = read_number();
	for (guint64 left = read_number(); left; left--) {
		struct store_word word = { .id = read_number(), .week = batch->time_ms / MS_PER_WEEK };

		word.value = read_bytes();
		g_array_append_val(batch->words, word);
	}
	g_array_set_size(batch->rows, read_number());
	for (guint i = 0; i < batch->rows->len; i++)
		read_row(&g_array_index(batch->rows, struct store_row, i));
	return batch;
}

static struct store_choice read_choice(void)
{
	struct store_choice choice = { .range.tier = read_number() };

	choice.range.from_ms = read_time();
	choice.range.to_ms = read_time();
	choice.range.batches = read_list(sizeof(guint64));
	choice.series.ids = read_list(sizeof(guint64));
	choice.series.groups = read_list(sizeof(guint32));
	choice.services = read_list(sizeof(guint64));
	choice.labels.ids = read_list(sizeof(guint64));
	choice.labels.groups = read_list(sizeof(guint32));
	choice.bucket_ms = read_time();
	choice.by_class = read_number() != 0;
	return choice;
}

typedef struct store_choice Choice;

static void choice_deinit(Choice *choice)
{
	GArray *lists[] = { (GArray *)choice->range.batches,
			    choice->series.ids,
			    choice->series.groups,
			    choice->services,
			    choice->labels.ids,
			    choice->labels.groups };

	for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
		g_clear_pointer(&lists[i], g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Choice, choice_deinit)

static void print_bytes(const void *data, gsize size)
{
	g_autofree char *text = g_base64_encode(data, size);

	printf(" .%s", text);
}

static void print_numbers(gsize count, const guint64 *numbers)
{
	while (count--)
		printf(NUMBER, *numbers++);
	putchar('\n');
}

/* For results that are all numbers of 64 bits. */
static void print_structs(GArray *results)
{
	g_autoptr(GArray) owned = results;
	gsize size = owned ? g_array_get_element_size(owned) : 0;

	for (guint i = 0; owned && i < owned->len; i++)
		print_numbers(size / sizeof(guint64), (const guint64 *)(owned->data + i * size));
}

static void insert(Store *store, GError **error)
{
	g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func((GDestroyNotify)store_batch_destroy);

	for (guint64 left = read_number(); left; left--)
		g_ptr_array_add(batches, read_batch());
	store->insert(store, (const struct store_batch *const *)batches->pdata, batches->len, error);
}

static void print_word(void *ids, guint place, const guint8 *value, gsize size)
{
	printf(NUMBER, g_array_index((GArray *)ids, guint64, place));
	print_bytes(value, size);
	putchar('\n');
}

static void get_words(Store *store, GError **error)
{
	g_autoptr(GArray) ids = read_list(sizeof(guint64));

	store->get_words(store, ids, print_word, ids, error);
}

static void list_series(Store *store, GError **error)
{
	g_auto(Choice) choice = read_choice();

	print_structs(store->list_series(store, &choice.range, error));
}

static void list_labels(Store *store, GError **error)
{
	g_auto(Choice) choice = read_choice();

	print_structs(store->list_labels(store, &choice, error));
}

static void sum(Store *store, GError **error)
{
	g_auto(Choice) choice = read_choice();
	g_autoptr(GArray) sums = store->sum(store, &choice, error);

	if (!sums || (!choice.by_class && !store_identify_sums(store, sums, error)))
		return;
	for (guint i = 0; i < sums->len; i++) {
		const struct store_sum *one = &g_array_index(sums, struct store_sum, i);

		print_numbers(6, (const guint64[]){ one->series_group, one->labels_group, one->bucket_ms, one->stack,
						    one->amount.weight, one->amount.samples });
	}
}

static void count_batches(Store *store, GError **error)
{
	gint64 from_ms = read_time();

	print_structs(store->count_batches(store, from_ms, read_time(), error));
}

static void put_record(Store *store, GError **error)
{
	g_autofree char *kind = read_text(), *key = read_text();
	g_autoptr(GBytes) value = read_bytes();

	store->put_record(store, kind, key, value, read_time(), error);
}

static void delete_record(Store *store, GError **error)
{
	g_autofree char *kind = read_text(), *key = read_text();

	store_delete_record(store, kind, key, error);
}

static void get_records(Store *store, GError **error)
{
	g_autofree char *kind = read_text(), *first = read_text(), *last = read_text();
	g_autoptr(GArray) records = store->get_records(store, kind, first, last, error);

	for (guint i = 0; records && i < records->len; i++) {
		const struct store_record *record = &g_array_index(records, struct store_record, i);

		print_bytes(record->key, strlen(record->key));
		print_bytes(g_bytes_get_data(record->value, NULL), g_bytes_get_size(record->value));
		putchar('\n');
	}
}

static void expire(Store *store, GError **error)
{
	gint64 raw_ms = read_time(), hourly_ms = read_time();

	store->expire(store, (struct store_horizon){ raw_ms, hourly_ms, read_time() }, error);
}

static void measure(Store *store, GError **error)
{
	guint64 bytes;

	if (store->measure(store, &bytes, error))
		print_numbers(1, &bytes);
}

static const struct {
	const char *name;
	void (*call)(Store *store, GError **error);
} functions[] = {
	{ "insert", insert },
	{ "get_words", get_words },
	{ "list_series", list_series },
	{ "list_labels", list_labels },
	{ "sum", sum },
	{ "count_batches", count_batches },
	{ "put_record", put_record },
	{ "delete_record", delete_record },
	{ "get_records", get_records },
	{ "expire", expire },
	{ "measure", measure },
};

static void finish(GError **error)
{
	if (*error)
		printf("error %s\n", g_strdelimit((*error)->message, "\n", ' '));
	else
		puts("ok");
	fflush(stdout);
	g_clear_error(error);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
	g_autoptr(GPtrArray) overrides = g_ptr_array_new();
	GError *error = NULL;
	g_autoptr(Settings) settings = settings_load(argv[1], overrides, &error);
	g_autoptr(Store) store = settings ? store_open(&settings->store, &error) : NULL;
	g_autofree char *line = NULL;
	size_t capacity = 0;

	for (finish(&error); store && getline(&line, &capacity, stdin) > 0; finish(&error)) {
		gsize i = 0;
		const char *name;

		rest_of_line = g_strchomp(line);
		name = strsep(&rest_of_line, " ");
		while (i < G_N_ELEMENTS(functions) && strcmp(name, functions[i].name) != 0)
			i++;
		if (i == G_N_ELEMENTS(functions))
			g_error("no function is named %s", name);
		functions[i].call(store, &error);
	}
	return 0;
}
