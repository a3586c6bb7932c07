// SPDX-License-Identifier: GPL-2.0
/* Each case lays an interpreter out in real user memory. Every structure in it is a row of words. */
#include <kunit/test.h>
#include <linux/mman.h>
#include <linux/prandom.h>

#include "python_code.c"
#include "python_stack.c"
#include "process_table.c"

#define AREA	   0x10000000UL
#define AREA_BYTES SZ_64K
#define ROW_BYTES  64
#define ROW(n)	   (AREA + ROW_BYTES * (n))
#define LIMIT	   16
#define GUARD	   0xa5

enum {
	RUNTIME,
	INTERPRETER,
	OTHER_THREAD,
	THREAD,
	CODE,
	NAME,
	LINES,
	FIRST_FRAME
};

#define THREAD_POINTER 0x70000000
#define ASCII_STATE    (1 | PYTHON_STRING_COMPACT | PYTHON_STRING_ASCII)

struct fixture {
	struct kstrobe_python python;
	struct python_codes codes;
	struct irq_work wakeup;
	struct kstrobe_python_stack stack;
	struct kstrobe_python_step steps[LIMIT + 2]; /* the last is a guard */
};

static const struct kstrobe_python_layout rows = {
	.interpreter_threads = 8,
	.thread_id = 8,
	.thread_frame = 16,
	.frame_code = 8,
	.frame_instruction = 16,
	.frame_owner = 24,
	.code_name = 8,
	.code_file = 8,
	.code_lines = 16,
	.code_instructions = 32,
	.bytes_data = 8,
	.string_state = 8,
	.string_ascii_data = 16,
	.entry_owner = 3,
};

#define PUT_ROW(n, ...) \
	KUNIT_ASSERT_EQ(test, copy_to_user((void __user *)ROW(n), (u64[ROW_BYTES / 8]){ __VA_ARGS__ }, ROW_BYTES), 0)

/* @count frames of the one function, and then an entry that points at @next. */
static void put_frames(struct kunit *test, u32 count, u64 next)
{
	for (u32 n = 0; n < count; n++)
		PUT_ROW(FIRST_FRAME + n, ROW(FIRST_FRAME + n + 1), ROW(CODE), ROW(CODE) + 32 + 2 * n);
	PUT_ROW(FIRST_FRAME + count, next, 0, 0, 3);
}

/* Returns the number of steps. */
static size_t walk(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	void *end;

	memset(fixture->steps, GUARD, sizeof(fixture->steps));
	preempt_disable();
	python_codes_begin(&fixture->codes, &(struct kstrobe_sample){});
	end = python_stack_walk(&fixture->python, THREAD_POINTER, &fixture->codes, &fixture->stack, LIMIT);
	preempt_enable();

	KUNIT_EXPECT_FALSE(test, pagefault_disabled());
	KUNIT_EXPECT_FALSE_MSG(test, native_save_fl() & X86_EFLAGS_AC, "user memory was left open");
	KUNIT_ASSERT_NULL(test, memchr_inv(&fixture->steps[LIMIT + 1], GUARD, sizeof(*fixture->steps)));
	return end == &fixture->stack ? 0 : (struct kstrobe_python_step *)end - fixture->steps;
}

static void frames_of_the_thread_itself_end_in_their_entry(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	put_frames(test, 3, 0);
	KUNIT_ASSERT_EQ(test, walk(test), 4);
	KUNIT_EXPECT_EQ(test, fixture->stack.flags, 0);
	KUNIT_EXPECT_EQ(test, fixture->steps[2].offset, 4);
	KUNIT_EXPECT_EQ(test, fixture->steps[3].type, KSTROBE_PYTHON_ENTRY);
	KUNIT_EXPECT_EQ(test, fixture->steps[3].value, ROW(FIRST_FRAME + 3));

	PUT_ROW(THREAD, 0, THREAD_POINTER + 8, ROW(FIRST_FRAME));
	KUNIT_EXPECT_EQ(test, walk(test), 0);
}

static void truncated_stack_still_has_its_entry(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	for (u32 count = LIMIT - 1; count <= LIMIT + 2; count++) {
		put_frames(test, count, 0);
		KUNIT_ASSERT_EQ(test, walk(test), min_t(u32, count, LIMIT) + 1);
		KUNIT_EXPECT_EQ(test, fixture->stack.flags, count > LIMIT ? KSTROBE_SAMPLE_TRUNCATED : 0);
		KUNIT_EXPECT_EQ(test, fixture->steps[min_t(u32, count, LIMIT)].value, ROW(FIRST_FRAME + count));
	}
}

static void cycles_end(struct kunit *test)
{
	put_frames(test, 0, ROW(FIRST_FRAME));
	KUNIT_EXPECT_EQ(test, walk(test), LIMIT + 1);
	PUT_ROW(FIRST_FRAME, ROW(FIRST_FRAME), ROW(CODE));
	KUNIT_EXPECT_EQ(test, walk(test), LIMIT);
	PUT_ROW(OTHER_THREAD, ROW(OTHER_THREAD));
	KUNIT_EXPECT_EQ(test, walk(test), 0);
}

static void kernel_memory_is_never_read_for_python(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	u64 frame[] = { 0, ROW(CODE), 0, 0 };

	put_frames(test, 1, (u64)frame);
	KUNIT_EXPECT_EQ(test, walk(test), 2);
	KUNIT_EXPECT_EQ(test, fixture->stack.flags, KSTROBE_SAMPLE_INCOMPLETE);
	KUNIT_EXPECT_EQ(test, read_field((u64)frame, 8, 8), 0);
}

static void ignore_wakeup(struct irq_work *work)
{
}

/* Returns how many bytes that put into a fresh ring, and copies the first of them to @record. */
static u64 describe_new(struct kunit *test, void *record, size_t bytes)
{
	struct fixture *fixture = test->priv;
	struct ring *ring = ring_create(SZ_256K, NUMA_NO_NODE, &fixture->wakeup);
	u64 written;

	KUNIT_ASSERT_NOT_NULL(test, ring);
	init_irq_work(&fixture->wakeup, ignore_wakeup);
	preempt_disable();
	python_codes_describe(&fixture->codes, &fixture->python.layout, &(struct kstrobe_record){}, ring);
	preempt_enable();
	irq_work_sync(&fixture->wakeup);

	written = ring->published;
	memcpy(record, ring->data, bytes);
	ring_destroy(ring);
	return written;
}

static void code_is_told_once_and_again_if_its_memory_is_reused(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct {
		struct kstrobe_python_code code;
		char texts[8];
	} told;

	put_frames(test, 3, 0);
	walk(test);
	KUNIT_ASSERT_EQ(test, describe_new(test, &told, sizeof(told)), sizeof(told));
	KUNIT_EXPECT_EQ(test, told.code.code_id, fixture->steps[0].value);
	KUNIT_EXPECT_EQ(test, told.code.first_line, 7);
	KUNIT_EXPECT_STREQ(test, told.texts, "ababL");

	walk(test);
	KUNIT_EXPECT_EQ(test, describe_new(test, &told, sizeof(told)), 0);

	PUT_ROW(NAME, 2, ASCII_STATE, 'a' | 'c' << 8);
	walk(test);
	KUNIT_EXPECT_EQ(test, describe_new(test, &told, sizeof(told)), sizeof(told));
	KUNIT_EXPECT_STREQ(test, told.texts, "acacL");
}

static void any_memory_gives_a_bounded_python_walk(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct kstrobe_python_code told;
	struct rnd_state random;
	u32 with_frames = 0;

	prandom_seed_state(&random, 5);
	put_frames(test, 2 * LIMIT, 0);
	for (int round = 0; round < 150; round++) {
		u32 choice = prandom_u32_state(&random);
		u64 value = choice % 3 ? ROW(CODE + choice % 37) : (u64)choice << (choice % 33);

		KUNIT_ASSERT_EQ(test, put_user(value, (u64 __user *)ROW(CODE) + prandom_u32_state(&random) % 160), 0);
		fixture->python.flags = round % 2 ? 0 : KSTROBE_PYTHON_ENTRY_RUNS;
		with_frames += walk(test) > 1;
		KUNIT_ASSERT_LT(test, describe_new(test, &told, sizeof(told)), 2 * MAX_DESCRIBED_BYTES);
	}
	KUNIT_EXPECT_GT(test, with_frames, 20);
}

static int add_python(struct process_table *table, u32 id, u32 flags)
{
	struct kstrobe_python python = { .id = id, .flags = flags, .runtime = id };

	return process_table_add(table, TOPIC_PYTHON, id, flags, &python, sizeof(python));
}

static const struct kstrobe_python *find_python(struct process_table *table, u32 origin_id, u32 program_id)
{
	return process_table_find(table, TOPIC_PYTHON,
				  &(struct kstrobe_sample){ .origin_id = origin_id, .program_id = program_id });
}

static void crowded_table_keeps_the_newest_and_prefers_origins(struct kunit *test)
{
	struct process_table *table = kunit_kzalloc(test, sizeof(*table), GFP_KERNEL);
	const u32 apart = PROCESS_TABLE_BUCKETS, last = (PROCESS_TABLE_WAYS + 1) * apart;
	const struct kstrobe_python *oldest, *both, *program;

	KUNIT_ASSERT_NOT_NULL(test, table);
	for (u32 id = apart; id <= last; id += apart)
		KUNIT_ASSERT_EQ(test, add_python(table, id, 0), 0);
	KUNIT_ASSERT_EQ(test, add_python(table, 1, KSTROBE_PYTHON_BY_PROGRAM), 0);

	preempt_disable();
	oldest = find_python(table, apart, last);
	both = find_python(table, last, 1);
	program = find_python(table, 1, 1);
	preempt_enable();

	KUNIT_EXPECT_NULL(test, oldest);
	KUNIT_EXPECT_TRUE(test, both && both->runtime == last);
	KUNIT_EXPECT_TRUE(test, program && program->flags == KSTROBE_PYTHON_BY_PROGRAM);
	process_table_deinit(table);
}

static int python_test_init(struct kunit *test)
{
	struct fixture *fixture = test->priv = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);
	unsigned long flags = MAP_ANONYMOUS | MAP_PRIVATE | MAP_FIXED | MAP_POPULATE;

	KUNIT_ASSERT_NOT_NULL(test, fixture);
	KUNIT_ASSERT_EQ(test, kunit_vm_mmap(test, NULL, AREA, AREA_BYTES, PROT_READ | PROT_WRITE, flags, 0), AREA);
	fixture->python = (struct kstrobe_python){ .runtime = ROW(RUNTIME), .layout = rows };

	PUT_ROW(RUNTIME, ROW(INTERPRETER));
	PUT_ROW(INTERPRETER, 0, ROW(OTHER_THREAD));
	PUT_ROW(OTHER_THREAD, ROW(THREAD), THREAD_POINTER - SZ_1M, ROW(FIRST_FRAME + 1));
	PUT_ROW(THREAD, 0, THREAD_POINTER, ROW(FIRST_FRAME));
	PUT_ROW(CODE, 7, ROW(NAME), ROW(LINES));
	PUT_ROW(NAME, 2, ASCII_STATE, 'a' | 'b' << 8);
	PUT_ROW(LINES, 1, 'L');
	return 0;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(frames_of_the_thread_itself_end_in_their_entry),
	KUNIT_CASE(truncated_stack_still_has_its_entry),
	KUNIT_CASE(cycles_end),
	KUNIT_CASE(kernel_memory_is_never_read_for_python),
	KUNIT_CASE(code_is_told_once_and_again_if_its_memory_is_reused),
	KUNIT_CASE(any_memory_gives_a_bounded_python_walk),
	KUNIT_CASE(crowded_table_keeps_the_newest_and_prefers_origins),
	{},
};

static struct kunit_suite suite = { .name = "python", .init = python_test_init, .test_cases = cases };
kunit_test_suite(suite);
