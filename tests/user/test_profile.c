// SPDX-License-Identifier: GPL-2.0
/* The model: interning, merging, and the function table. */
#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/function_table.h"
#include "lib/merge.h"
#include "lib/sum.h"
#include "lib/text.h"
#include "tests/user/profiles.h"

/* There are enough keys for some to share their 32 bits of hash. */
static void interned_keys_keep_their_ids_and_places(void **state G_GNUC_UNUSED)
{
	const guint64 count = 300000;
	g_autoptr(Intern) table = intern_create();
	g_autofree char *large = g_strnfill(3 << 20, 'x');
	const void *first;
	gsize size;

	assert_int_equal(intern_find(table, "abc", 3), 0);
	assert_int_equal(intern_add(table, "abc", 3), 1);
	assert_int_equal(intern_add(table, "", 0), 2);
	assert_int_equal(intern_add(table, large, 3 << 20), 3);
	first = intern_key(table, 1, NULL);

	for (int pass = 0; pass < 2; pass++)
		for (guint64 key = 0; key < count; key++)
			assert_int_equal(intern_add(table, &key, sizeof(key)), key + 4);
	for (guint64 key = 0; key < count; key++)
		assert_int_equal(*(const guint64 *)intern_key(table, key + 4, NULL), key);

	assert_int_equal(intern_count(table), count + 3);
	assert_int_equal(intern_find(table, "ab", 2), 0);
	assert_int_equal(intern_find(table, "", 0), 2);
	assert_ptr_equal(intern_key(table, 1, &size), first);
	assert_int_equal(size, 3);
	assert_memory_equal(intern_key(table, 3, NULL), large, 3 << 20);
}

/* The CPU time that it takes to add keys whose plain XXH3 has none of @zero_bits. */
static clock_t time_of_adding(guint64 zero_bits)
{
	g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autoptr(Intern) table = intern_create();
	clock_t start;

	for (guint64 key = 0; keys->len < 30000; key++)
		if (!(XXH3_64bits(&key, sizeof(key)) & zero_bits))
			g_array_append_val(keys, key);

	start = clock();
	for (guint i = 0; i < keys->len; i++)
		assert_int_equal(intern_add(table, &g_array_index(keys, guint64, i), sizeof(guint64)), i + 1);
	return clock() - start;
}

/* Without a secret, these keys would all ask for a sixteenth of the slots, and take hundreds of times as long. */
static void keys_chosen_to_collide_cost_no_more(void **state G_GNUC_UNUSED)
{
	assert_true(time_of_adding(0xf000) < 20 * time_of_adding(0));
}

static void labels_are_a_set_in_which_the_last_counts(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = profile_create();
	const struct label messy[] = {
		{ 3, 1, 99 }, { 1, LABEL_IS_NUMBER, 5 }, { 2, 2, 0 }, { 1, LABEL_IS_NUMBER, 6 }
	};
	const struct label tidy[] = { { 1, LABEL_IS_NUMBER, 6 }, { 2, 2, 0 }, { 3, 1, 0 } };
	gsize count;

	assert_int_equal(profile_add_label_set(profile, messy, 4), 1);
	assert_int_equal(profile_add_label_set(profile, tidy, 3), 1);
	assert_memory_equal(profile_label_set(profile, 1, &count), tidy, sizeof(tidy));
	assert_int_equal(count, 3);
	assert_int_equal(profile_add_label_set(profile, NULL, 0), 0);
}

static void strings_become_valid(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = profile_create();

	assert_string_equal(profile_string(profile, profile_add_string(profile, "a\xff")), "a\uFFFD");
	assert_int_equal(profile_add_string(profile, "a\xfe"), 1);
	assert_int_equal(profile_add_string(profile, ""), 0);
}

static void names_cannot_steer_a_terminal(void **state G_GNUC_UNUSED)
{
	g_autofree char *safe = text_for_terminal("é\n\x1b[2J\x7f\xc2\x9b\xe2\x80\xa8\xe2\x80\x8f\xff");
	g_autoptr(GString) wide = g_string_new("日本語");

	assert_string_equal(safe, "é\\x0a\\x1b[2J\\x7f\\x9b\\u2028\\u200f\uFFFD");
	text_cut(wide, 6);
	assert_string_equal(wide->str, "日本語");
	text_cut(wide, 4);
	assert_string_equal(wide->str, "日…");
}

static void a_merge_is_the_sum_of_its_parts(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autoptr(Profile) sum = profile_create();
		Profile *parts[4];

		for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
			parts[i] = random_profile(seed * 4 + i, 20);
			profile_merge(sum, parts[i]);
		}
		assert_is_sum(sum, parts, G_N_ELEMENTS(parts));
		for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
			profile_destroy(parts[i]);
	}
}

static void losses_add_up_by_cause_and_do_not_wrap(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) part = profile_create();
	g_autoptr(Profile) sum = profile_create();
	struct series *series = profile_add_series(part, "cpu", "timer", UNIT_NANOSECONDS, "module");

	series_add_loss(series, "ring_full", 2, SUM_MAX - 1);
	series_add_loss(series, "nothing", 0, 0);
	series->throttled = 5;
	for (int i = 0; i < 3; i++)
		profile_merge(sum, part);

	series = sum->series->pdata[0];
	assert_int_equal(series->throttled, 15);
	assert_int_equal(series->losses->len, 1);
	assert_int_equal(g_array_index(series->losses, struct loss, 0).samples, 6);
	assert_int_equal(g_array_index(series->losses, struct loss, 0).weight, SUM_MAX);
}

static void count_by_hand(const Profile *profile, const struct entry *entry, GTree *account)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	guint32 key = profile_find_string(profile, LABEL_THREAD);
	const char *thread = profile_string(profile, profile_find_label(profile, entry->label_set, key)->text);

	for (guint32 id = entry->stack; id; id = profile_stack(profile, id)->caller) {
		const struct location *location = profile_location(profile, profile_stack(profile, id)->location);

		for (guint32 line = location->line; line; line = profile_line(profile, line)->caller) {
			guint32 name = profile_function(profile, profile_line(profile, line)->function)->name;
			char *row = g_strdup_printf("%s %s %u", thread, profile_string(profile, name), location->kind);

			account_add(account, row, "self", g_hash_table_size(seen) ? 0 : entry->weight);
			if (!g_hash_table_contains(seen, row))
				account_add(account, row, "total", entry->weight);
			g_hash_table_add(seen, row);
		}
	}
}

static void the_table_agrees_with_walking_each_stack(void **state G_GNUC_UNUSED)
{
	const struct view view = { .keys = (const char *const[]){ KEY_FUNCTION, LABEL_THREAD, NULL } };

	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autoptr(Profile) profile = random_profile(seed, 50);
		const struct series *series = profile->series->pdata[0];
		g_autoptr(FunctionTable) table = function_table_create(profile, series, &view, NULL);
		g_autoptr(GTree) actual = account_create();
		g_autoptr(GTree) expected = account_create();
		guint64 self_sum = 0, previous = G_MAXUINT64;

		for (guint i = 0; i < series->entries->len; i++)
			count_by_hand(profile, &g_array_index(series->entries, struct entry, i), expected);

		for (guint i = 0; i < table->rows->len; i++) {
			const struct function_row *row = &g_array_index(table->rows, struct function_row, i);
			g_autofree char *key = g_strdup_printf("%s %s %u", function_table_cell(table, row, 1)->name,
							       row->frame->name, row->frame->kind);

			assert_true(row->self.weight <= previous);
			previous = row->self.weight;
			self_sum += row->self.weight;
			if (g_str_equal(row->frame->name, FRAME_NO_STACK))
				continue;
			account_add(actual, key, "self", row->self.weight);
			account_add(actual, key, "total", row->total);
		}
		assert_accounts_equal(actual, expected);
		assert_int_equal(self_sum, table->total);
	}
}

static void a_printed_table_keeps_to_its_rows_and_width(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = profile_create();
	struct series *series = profile_add_series(profile, "cpu", "timer", UNIT_NANOSECONDS, "module");
	const char *const names[] = { "small", "a_very_long_name" };
	g_autoptr(FunctionTable) table = NULL;
	g_autofree char *text = NULL;
	gsize size;
	FILE *out = open_memstream(&text, &size);

	for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
		struct location location = { .line = profile_add_named_line(profile, names[i]) };
		guint32 stack = profile_add_stack(profile, 0, profile_add_location(profile, location));

		series_add_entry(series, (struct entry){ .stack = stack, .weight = 1000 + 2000 * i, .samples = 1 });
	}
	table = function_table_create(profile, series, &(struct view){ 0 }, NULL);
	function_table_print(table, out, 1, 40);
	fclose(out);
	assert_string_equal(text, "   self   total   self weight  function\n"
				  " 75.00%  75.00%        3.0 us  a_very_l…\n");
}

static void entries_that_are_settled_together_are_as_if_added_one_by_one(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = profile_create();
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	struct series *singly = profile_add_series(profile, "", "singly", "", "");
	struct series *together = profile_add_series(profile, "", "together", "", "");

	for (guint i = 1; i <= 3000; i++) {
		struct entry entry = { .stack = g_rand_int_range(dice, 0, 200),
				       .weight = i % 97 ? i : G_MAXUINT64,
				       .samples = 1,
				       .time_unix_ns = i % 3 };

		series_add_entry(singly, entry);
		g_array_append_val(together->entries, entry);
		if (i % 1000 <= 1)
			series_settle_entries(together);
	}
	assert_in_range(singly->entries->len, 500, 600);
	assert_int_equal(together->entries->len, singly->entries->len);
	assert_memory_equal(together->entries->data, singly->entries->data,
			    singly->entries->len * sizeof(struct entry));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interned_keys_keep_their_ids_and_places),
		cmocka_unit_test(keys_chosen_to_collide_cost_no_more),
		cmocka_unit_test(labels_are_a_set_in_which_the_last_counts),
		cmocka_unit_test(strings_become_valid),
		cmocka_unit_test(names_cannot_steer_a_terminal),
		cmocka_unit_test(a_merge_is_the_sum_of_its_parts),
		cmocka_unit_test(entries_that_are_settled_together_are_as_if_added_one_by_one),
		cmocka_unit_test(losses_add_up_by_cause_and_do_not_wrap),
		cmocka_unit_test(the_table_agrees_with_walking_each_stack),
		cmocka_unit_test(a_printed_table_keeps_to_its_rows_and_width),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
