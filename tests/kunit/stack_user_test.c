// SPDX-License-Identifier: GPL-2.0
/* Each case lays frames out in real user memory, and walks them from made-up registers. */
#include <kunit/test.h>
#include <linux/mman.h>
#include <linux/prandom.h>

#include "stack_user.c"

#define AREA	   0x10000000UL /* low enough for 32-bit frames */
#define AREA_BYTES SZ_256K
#define AREA_END   (AREA + AREA_BYTES)
#define STRIDE	   32UL
#define LEAF	   0x400000UL
#define LIMIT	   KSTROBE_DEFAULT_USER_FRAMES
#define GUARD	   0xa5a5a5a5a5a5a5a5ULL

#define WHOLE	   0
#define TRUNCATED  KSTROBE_SAMPLE_TRUNCATED
#define INCOMPLETE KSTROBE_SAMPLE_INCOMPLETE

struct fixture {
	unsigned int word_bytes;
	u64 frames[LIMIT + 1]; /* the last is a guard */
};

static void put_frame(struct kunit *test, unsigned long address, u64 caller, u64 return_address)
{
	const struct fixture *fixture = test->priv;
	void __user *frame = (void __user *)address;

	KUNIT_ASSERT_EQ(test, copy_to_user(frame, &caller, fixture->word_bytes), 0);
	KUNIT_ASSERT_EQ(test, copy_to_user(frame + fixture->word_bytes, &return_address, fixture->word_bytes), 0);
}

/* Lays out frames @first to @last upwards from @address. Frame n returns to LEAF + n, and the last points at @next. */
static void put_chain(struct kunit *test, unsigned long address, u32 first, u32 last, u64 next)
{
	for (u32 n = first; n <= last; n++, address += STRIDE)
		put_frame(test, address, n == last ? next : address + STRIDE, LEAF + n);
}

static struct stack walk(struct kunit *test, unsigned long frame_pointer, unsigned long stack_pointer, u32 limit)
{
	struct fixture *fixture = test->priv;
	struct stack stack = { .frames = fixture->frames, .limit = limit };
	struct pt_regs regs = { .ip = LEAF, .bp = frame_pointer, .sp = stack_pointer };

	regs.cs = fixture->word_bytes == 8 ? __USER_CS : __USER32_CS;
	memset64(fixture->frames, GUARD, ARRAY_SIZE(fixture->frames));

	preempt_disable();
	stack_user_walk(&regs, &stack);
	preempt_enable();

	KUNIT_EXPECT_FALSE(test, pagefault_disabled());
	KUNIT_EXPECT_FALSE_MSG(test, native_save_fl() & X86_EFLAGS_AC, "user memory was left open");
	KUNIT_ASSERT_LE(test, stack.count, limit);
	KUNIT_EXPECT_EQ(test, fixture->frames[stack.count], GUARD);
	return stack;
}

/* The stack is the leaf and then frames 1, 2 and so on, @count in all. */
static void expect_stack(struct kunit *test, struct stack stack, u32 count, u32 flags)
{
	KUNIT_EXPECT_EQ(test, stack.count, count);
	KUNIT_EXPECT_EQ(test, stack.flags, flags);
	for (u32 n = 0; n < stack.count; n++)
		KUNIT_ASSERT_EQ(test, stack.frames[n], LEAF + n);
}

static void expect_walk(struct kunit *test, unsigned long frame_pointer, u32 count, u32 flags)
{
	expect_stack(test, walk(test, frame_pointer, 0, LIMIT), count, flags);
}

static void whole_chain(struct kunit *test)
{
	put_chain(test, AREA, 1, 899, 0);
	expect_walk(test, AREA, 900, WHOLE);
}

static void truncated_only_where_frames_are_lost(struct kunit *test)
{
	static const u32 depths[] = { LIMIT - 1, LIMIT, LIMIT + 1, 5000 };

	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		put_chain(test, AREA, 1, depths[i] - 1, 0);
		expect_walk(test, AREA, min_t(u32, depths[i], LIMIT), depths[i] > LIMIT ? TRUNCATED : WHOLE);
	}
}

static void limit_of_one_keeps_the_leaf(struct kunit *test)
{
	put_chain(test, AREA, 1, 3, 0);
	expect_stack(test, walk(test, AREA, AREA, 1), 1, TRUNCATED);
}

static void null_register_gives_the_leaf(struct kunit *test)
{
	expect_walk(test, 0, 1, INCOMPLETE);
}

static void register_below_the_stack_pointer_is_no_frame(struct kunit *test)
{
	put_chain(test, AREA, 1, 3, 0);
	expect_stack(test, walk(test, AREA, AREA + 8, LIMIT), 1, INCOMPLETE);
	expect_stack(test, walk(test, AREA, AREA, LIMIT), 4, WHOLE);
}

/* A pointer that leads nowhere, first in the register and then as the end of a chain */
static void expect_dead_end(struct kunit *test, unsigned long pointer)
{
	expect_walk(test, pointer, 1, INCOMPLETE);
	put_chain(test, AREA, 1, 3, pointer);
	expect_walk(test, AREA, 4, INCOMPLETE);
}

static void unmapped_frame(struct kunit *test)
{
	expect_dead_end(test, AREA_END + PAGE_SIZE);
}

static void absent_page_is_not_faulted_in(struct kunit *test)
{
	unsigned long untouched = AREA_END - PAGE_SIZE;
	u8 byte;

	expect_dead_end(test, untouched);
	KUNIT_EXPECT_NE(test, copy_from_user_nofault(&byte, (void __user *)untouched, 1), 0);
}

static void frame_that_straddles_the_end_of_its_mapping(struct kunit *test)
{
	put_frame(test, AREA_END - 16, 0, LEAF + 9);
	expect_dead_end(test, AREA_END - 8);
}

static void unaligned_frame(struct kunit *test)
{
	put_frame(test, AREA + PAGE_SIZE + 4, 0, LEAF + 9);
	expect_dead_end(test, AREA + PAGE_SIZE + 4);
}

static void non_canonical_frame(struct kunit *test)
{
	expect_dead_end(test, BIT(47) - 8);
	expect_dead_end(test, BIT(47));
	expect_dead_end(test, BIT(63) | AREA);
}

static void kernel_memory_is_never_read(struct kunit *test)
{
	static const struct user_frame secret = { 0, 0x5ec2e7 };

	expect_dead_end(test, (unsigned long)&secret);
}

static void frame_that_points_at_itself(struct kunit *test)
{
	put_frame(test, AREA + PAGE_SIZE, AREA + PAGE_SIZE, LEAF + 9);
	expect_dead_end(test, AREA + PAGE_SIZE);
}

static void cycle_is_not_taken_for_recursion(struct kunit *test)
{
	struct stack stack;

	put_chain(test, AREA, 1, 3, AREA);
	expect_walk(test, AREA, 4, INCOMPLETE);

	/* Frames this far apart could be on two stacks, so the walk goes round, but not for long. */
	put_frame(test, AREA, AREA + SZ_64K, LEAF + 1);
	put_frame(test, AREA + SZ_64K, AREA, LEAF + 2);
	stack = walk(test, AREA, AREA, LIMIT);
	KUNIT_EXPECT_LT(test, stack.count, 10);
	KUNIT_EXPECT_EQ(test, stack.flags, INCOMPLETE);
}

static void alternate_signal_stack_above_or_below(struct kunit *test)
{
	put_chain(test, AREA + SZ_128K, 1, 3, AREA);
	put_chain(test, AREA, 4, 8, 0);
	expect_walk(test, AREA + SZ_128K, 9, WHOLE);

	put_chain(test, AREA, 1, 3, AREA + SZ_128K);
	put_chain(test, AREA + SZ_128K, 4, 8, 0);
	expect_walk(test, AREA, 9, WHOLE);
}

static void main_stack_is_whole_only_near_its_top(struct kunit *test)
{
	current->mm->start_stack = AREA_END - 256;

	/* The C library calls main() with argc in the frame register. */
	put_chain(test, AREA_END - 512, 1, 2, 1);
	expect_walk(test, AREA_END - 512, 3, WHOLE);

	/* This zero comes from a function that keeps no frame pointer, far below main(). */
	put_chain(test, AREA, 1, 2, 0);
	expect_walk(test, AREA, 3, INCOMPLETE);
}

static void frames_of_32_bits(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	fixture->word_bytes = 4;
	put_chain(test, AREA + 4, 1, 99, 0);
	expect_walk(test, AREA + 4, 100, WHOLE);
	expect_walk(test, 0xdead00000000UL | (AREA + 4), 100, WHOLE);
	expect_dead_end(test, 0xfffffffc);
	expect_dead_end(test, AREA + PAGE_SIZE + 2);
}

static void any_memory_gives_a_bounded_walk(struct kunit *test)
{
	struct rnd_state random;
	u32 deep_walks = 0;

	prandom_seed_state(&random, 2);
	for (unsigned long address = AREA; address < AREA + SZ_16K; address += 16) {
		u32 choice = prandom_u32_state(&random);
		u64 nearby = address + choice % 512 * 16 - SZ_4K;
		u64 wild = (u64)prandom_u32_state(&random) << choice % 33;

		put_frame(test, address, choice >> 28 ? nearby : wild, wild);
	}

	for (unsigned long address = AREA; address < AREA + SZ_16K; address += 16) {
		u32 limit = 1 + prandom_u32_state(&random) % 8;
		struct stack stack = walk(test, address, AREA, limit);

		KUNIT_ASSERT_EQ(test, stack.frames[0], LEAF);
		KUNIT_ASSERT_NE(test, stack.flags, TRUNCATED | INCOMPLETE);
		KUNIT_ASSERT_TRUE(test, stack.flags != TRUNCATED || stack.count == limit);
		deep_walks += stack.count > 3;
	}
	KUNIT_EXPECT_GT(test, deep_walks, 50);
}

static void kernel_thread_with_borrowed_memory_has_no_user_stack(struct kunit *test)
{
	KUNIT_ASSERT_NOT_NULL(test, current->mm);
	KUNIT_EXPECT_FALSE(test, stack_user_exists(current));
}

static int stack_test_init(struct kunit *test)
{
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);
	unsigned long flags = MAP_ANONYMOUS | MAP_PRIVATE | MAP_FIXED;

	KUNIT_ASSERT_NOT_NULL(test, fixture);
	fixture->word_bytes = 8;
	test->priv = fixture;

	KUNIT_ASSERT_EQ(test, kunit_vm_mmap(test, NULL, AREA, AREA_BYTES, PROT_READ | PROT_WRITE, flags, 0), AREA);
	/* The area is a thread's stack, unless a case moves this. */
	current->mm->start_stack = STACK_TOP_MAX;
	return 0;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(whole_chain),
	KUNIT_CASE(truncated_only_where_frames_are_lost),
	KUNIT_CASE(limit_of_one_keeps_the_leaf),
	KUNIT_CASE(null_register_gives_the_leaf),
	KUNIT_CASE(register_below_the_stack_pointer_is_no_frame),
	KUNIT_CASE(unmapped_frame),
	KUNIT_CASE(absent_page_is_not_faulted_in),
	KUNIT_CASE(frame_that_straddles_the_end_of_its_mapping),
	KUNIT_CASE(unaligned_frame),
	KUNIT_CASE(non_canonical_frame),
	KUNIT_CASE(kernel_memory_is_never_read),
	KUNIT_CASE(frame_that_points_at_itself),
	KUNIT_CASE(cycle_is_not_taken_for_recursion),
	KUNIT_CASE(alternate_signal_stack_above_or_below),
	KUNIT_CASE(main_stack_is_whole_only_near_its_top),
	KUNIT_CASE(frames_of_32_bits),
	KUNIT_CASE(any_memory_gives_a_bounded_walk),
	KUNIT_CASE(kernel_thread_with_borrowed_memory_has_no_user_stack),
	{},
};

static struct kunit_suite suite = { .name = "stack_user", .init = stack_test_init, .test_cases = cases };
kunit_test_suite(suite);
