// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "probe_sums.c"
#include "probe_threads.c"
#include "tracepoint.c"
#include "wait_table.c"

static const u32 first_probe, second_probe = 1;

static bool push(struct open_calls *open, u32 probe, unsigned long sp, u64 start_ns, bool is_chained)
{
	return open_calls_push(open, &(struct open_call){ .probe = probe, .sp = sp, .call = { start_ns } }, is_chained);
}

/* Returns the call's start, or 0. */
static u64 pop(struct open_calls *open, u32 probe, unsigned long sp)
{
	struct open_call call;

	return open_calls_pop(open, probe, sp, &call) ? call.call.start_ns : 0;
}

static void any_run_of_calls_jumps_and_returns_pairs_up(struct kunit *test)
{
	struct open_calls *open = kunit_kzalloc(test, sizeof(*open), GFP_KERNEL);
	u64 starts[MAX_OPEN_CALLS / 2];
	struct rnd_state random;
	unsigned int depth = 0;

	KUNIT_ASSERT_NOT_NULL(test, open);
	prandom_seed_state(&random, 8);
	for (u64 now_ns = 2; now_ns < 20000; now_ns += 2) {
		u32 choice = prandom_u32_state(&random) % 100;

		if (!depth || (choice < 60 && depth < ARRAY_SIZE(starts))) {
			KUNIT_ASSERT_TRUE(test, push(open, first_probe, 1000 - depth, now_ns, false));
			KUNIT_ASSERT_TRUE(test, push(open, second_probe, 1000 - depth, now_ns + 1, false));
			starts[depth++] = now_ns;
		} else if (choice == 99) {
			depth = prandom_u32_state(&random) % depth;
		} else {
			depth--;
			KUNIT_ASSERT_EQ(test, pop(open, first_probe, 1000 - depth), starts[depth]);
			KUNIT_ASSERT_EQ(test, pop(open, second_probe, 1000 - depth), starts[depth] + 1);
			KUNIT_ASSERT_EQ(test, pop(open, first_probe, 1000 - depth), 0);
		}
	}
}

static void tail_calls_are_kept_until_there_is_no_room(struct kunit *test)
{
	struct open_calls *open = kunit_kzalloc(test, sizeof(*open), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, open);
	for (u64 i = 1; i <= MAX_OPEN_CALLS; i++)
		KUNIT_ASSERT_TRUE(test, push(open, first_probe, 1000, i, true));
	KUNIT_EXPECT_FALSE(test, push(open, first_probe, 1000, 1, true));
	KUNIT_EXPECT_EQ(test, pop(open, first_probe, 1000), MAX_OPEN_CALLS);

	KUNIT_EXPECT_TRUE(test, push(open, first_probe, 1000, 1, false));
	KUNIT_EXPECT_EQ(test, open->count, 1);
}

static void row_is_refused_when_full_and_empty_when_used_again(struct kunit *test)
{
	struct thread_table table = { .rows = kunit_kcalloc(test, 2 + REACH, sizeof(*table.rows), GFP_KERNEL),
				      .bits = 1 };
	struct thread_row *row;

	KUNIT_ASSERT_NOT_NULL(test, table.rows);
	for (unsigned int i = 0; i < 2 + REACH; i++)
		table.rows[i].task = (void *)8;
	KUNIT_EXPECT_NULL(test, thread_table_claim(&table));

	table.rows[REACH - 1].task = NULL;
	row = thread_table_claim(&table);
	KUNIT_ASSERT_PTR_EQ(test, row, &table.rows[REACH - 1]);
	row->slots[7] = 1;
	table.rows[1].task = NULL;
	KUNIT_EXPECT_PTR_EQ(test, thread_table_claim(&table), row);

	release_row(&table, current);
	KUNIT_EXPECT_NULL(test, thread_table_find(&table, current));
	KUNIT_EXPECT_EQ(test, row->slots[7], 0);
}

static void full_table_of_waits_refuses_and_notes_when(struct kunit *test)
{
	struct wait_table table = { kunit_kcalloc(test, 2 + WAIT_TABLE_REACH, sizeof(*table.slots), GFP_KERNEL), 1 };

	KUNIT_ASSERT_NOT_NULL(test, table.slots);
	for (unsigned int i = 0; i < 2 + WAIT_TABLE_REACH; i++)
		table.slots[i].task = (void *)8;
	KUNIT_EXPECT_NULL(test, wait_table_claim(&table, current));
	KUNIT_EXPECT_NE(test, table.overflow_ns, 0);

	table.slots[WAIT_TABLE_REACH - 1].task = NULL;
	KUNIT_EXPECT_PTR_EQ(test, wait_table_claim(&table, current), &table.slots[WAIT_TABLE_REACH - 1]);
}

static void lightest_sum_makes_way(struct kunit *test)
{
	struct probe_sum places[SUMS_REACH] = {
		{ 9, 1, 1, { 5 } }, { 2, 2, 1, { 5 } }, { 7, 1, 2, { 5, 6 } }, { 8, 1, 2, { 5, 7 } }
	};

	KUNIT_EXPECT_PTR_EQ(test, sums_search(places, 1, (u64[]){ 5, 7 }, 2), &places[3]);
	KUNIT_EXPECT_PTR_EQ(test, sums_search(places, 1, (u64[]){ 5, 8 }, 2), &places[1]);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(any_run_of_calls_jumps_and_returns_pairs_up),
	KUNIT_CASE(tail_calls_are_kept_until_there_is_no_room),
	KUNIT_CASE(row_is_refused_when_full_and_empty_when_used_again),
	KUNIT_CASE(full_table_of_waits_refuses_and_notes_when),
	KUNIT_CASE(lightest_sum_makes_way),
	{},
};

static struct kunit_suite suite = { .name = "probe_tables", .test_cases = cases };
kunit_test_suite(suite);
