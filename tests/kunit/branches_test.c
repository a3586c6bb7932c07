// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "branches.c"

/* The result is a heap block of its own size, so that KASAN sees a write past it. */
static const struct branches *copy(struct kunit *test, const struct perf_branch_entry *entries, u64 count, u64 flags)
{
	struct perf_branch_stack *stack = kunit_kzalloc(test, struct_size(stack, entries, count), GFP_KERNEL);
	struct perf_sample_data *data = kunit_kzalloc(test, sizeof(*data), GFP_KERNEL);
	struct branches *branches = kunit_kmalloc(test, sizeof(*branches), GFP_KERNEL);

	KUNIT_ASSERT_TRUE(test, stack && data && branches);
	stack->nr = count;
	memcpy(stack->entries, entries, count * sizeof(*entries));
	data->sample_flags = flags;
	data->br_stack = stack;

	memset(branches, 0xff, sizeof(*branches));
	branches_copy(branches, data);
	KUNIT_EXPECT_EQ(test, branches->section.type, KSTROBE_SECTION_BRANCHES);
	return branches;
}

static size_t count_of(const struct branches *branches)
{
	return (branches->section.size - sizeof(branches->section)) / sizeof(*branches->records);
}

static void records_keep_their_order_and_lose_the_kernels_addresses(struct kunit *test)
{
	const struct perf_branch_entry entries[] = {
		{ .from = 0x1000, .to = 0x2000, .type = PERF_BR_IND_CALL, .mispred = 1 },
		{ .from = 0x1010, .to = 0x1020, .type = PERF_BR_COND, .spec = PERF_BR_SPEC_WRONG_PATH },
		{ .from = 0x3000, .to = 0x0ff0, .type = PERF_BR_RET, .spec = PERF_BR_SPEC_CORRECT_PATH },
		{ .from = (unsigned long)copy, .to = 0x2ff0, .type = PERF_BR_SYSRET },
		{ .from = 0x2fee, .to = TASK_SIZE_MAX, .type = PERF_BR_SYSCALL },
		{ .from = 0x2f00, .to = 0x2fe0, .type = PERF_BR_IND },
		{ .from = 0x2e00, .to = 0x2ef0 },
	};
	const struct kstrobe_branch expected[] = {
		{ 0x1000, 0x2000, KSTROBE_BRANCH_CALL }, { 0x3000, 0x0ff0, KSTROBE_BRANCH_RETURN },
		{ 0, 0x2ff0, KSTROBE_BRANCH_OTHER },	 { 0x2fee, 0, KSTROBE_BRANCH_OTHER },
		{ 0x2f00, 0x2fe0, KSTROBE_BRANCH_JUMP }, { 0x2e00, 0x2ef0, KSTROBE_BRANCH_UNKNOWN },
	};
	const struct branches *branches = copy(test, entries, ARRAY_SIZE(entries), PERF_SAMPLE_BRANCH_STACK);

	KUNIT_ASSERT_EQ(test, count_of(branches), ARRAY_SIZE(expected));
	KUNIT_EXPECT_MEMEQ(test, branches->records, expected, sizeof(expected));
}

static void longer_stack_is_cut_to_its_newest(struct kunit *test)
{
	const u64 count = 2 * KSTROBE_MAX_BRANCHES;
	struct perf_branch_entry *entries = kunit_kcalloc(test, count, sizeof(*entries), GFP_KERNEL);
	const struct branches *branches;

	KUNIT_ASSERT_NOT_NULL(test, entries);
	for (u64 i = 0; i < count; i++)
		entries[i].from = i + 1;
	branches = copy(test, entries, count, PERF_SAMPLE_BRANCH_STACK);

	KUNIT_ASSERT_EQ(test, count_of(branches), KSTROBE_MAX_BRANCHES);
	KUNIT_EXPECT_EQ(test, branches->records[KSTROBE_MAX_BRANCHES - 1].from, KSTROBE_MAX_BRANCHES);
}

static void stack_that_the_driver_has_not_flagged_is_not_read(struct kunit *test)
{
	const struct perf_branch_entry stale = { .from = 1, .to = 2 };

	KUNIT_EXPECT_EQ(test, count_of(copy(test, &stale, 1, PERF_SAMPLE_PERIOD)), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(records_keep_their_order_and_lose_the_kernels_addresses),
	KUNIT_CASE(longer_stack_is_cut_to_its_newest),
	KUNIT_CASE(stack_that_the_driver_has_not_flagged_is_not_read),
	{},
};

static struct kunit_suite suite = { .name = "branches", .test_cases = cases };
kunit_test_suite(suite);
