// SPDX-License-Identifier: GPL-2.0
/* Return probes by the kernel's trampoline, on this program's own functions, and the stacks around them. */
#define RING_BYTES (256U << 10) /* for copies of stacks */

#include <pthread.h>

#include "device_functions.h"

#include <cmocka.h>

#define TIMED             \
	.fetch_count = 2, \
	.fetches = { NUMBER(REGISTER, .index = ARG0, .flags = KSTROBE_FETCH_AT_ENTRY), NUMBER(DURATION) }

static jmp_buf escape;

/* It calls itself by a jump. */
__attribute__((visibility("hidden"))) void count_down(long times);
#ifdef __x86_64__
__asm__(".text\n.globl count_down\ncount_down: nop\nsub $1, %rdi\njns count_down\nret\n");
#else
__asm__(".text\n.p2align 2\n.globl count_down\ncount_down: nop\nsubs x0, x0, 1\nb.pl count_down\nret\n");
#endif

static FUNCTION void may_jump(long jumps)
{
	if (jumps)
		longjmp(escape, 1);
}

static FUNCTION void touch(char *page)
{
	called_from[0] = __builtin_return_address(0);
	*page = 1;
}

static FUNCTION void *touch_within(char *page)
{
	touch(page);
	return __builtin_return_address(0);
}

static void *recurse_slowly(void *elapsed_ns)
{
	uint64_t start_ns = now_ns();

	recurse(3, 10000000);
	*(uint64_t *)elapsed_ns = now_ns() - start_ns;
	return NULL;
}

static void pairs_hold_through_recursion_and_threads(void **)
{
	uint64_t elapsed_ns[2];
	pthread_t thread;
	size_t next[2] = {};

	add(RETURN(recurse, .flags = KSTROBE_PROBE_PAIR, TIMED));
	start();
	pthread_create(&thread, NULL, recurse_slowly, &elapsed_ns[0]);
	recurse_slowly(&elapsed_ns[1]);
	pthread_join(thread, NULL);
	collect();

	assert_int_equal(seen_count, 8);
	for (size_t i = 0; i < 8; i++) {
		bool is_main = seen[i].sample.task.tid == (uint32_t)getpid();
		uint64_t depth = next[is_main]++;

		assert_int_equal(seen[i].numbers[0], depth);
		assert_in_range(seen[i].numbers[1], (depth + 1) * 10000000,
				elapsed_ns[is_main] - (3 - depth) * 10000000);
	}
}

static void calls_too_deep_for_the_kernel_are_missed(void **)
{
	add(RETURN(recurse, .flags = KSTROBE_PROBE_PAIR, TIMED));
	start();
	recurse(69, 0);
	collect();

	assert_int_equal(stats_of(0).hits, 64);
	assert_int_equal(stats_of(0).missed, 6);
	assert_int_equal(seen[0].numbers[0], 6);
}

static void tail_calls_each_have_their_return(void **)
{
	add(RETURN(count_down, .flags = KSTROBE_PROBE_PAIR, TIMED));
	start();
	count_down(3);
	collect();

	assert_int_equal(seen_count, 4);
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(seen[i].numbers[0], i);
}

static void calls_left_by_a_jump_take_no_room(void **)
{
	add(RETURN(may_jump, .flags = KSTROBE_PROBE_PAIR, TIMED));
	start();
	for (volatile int left = 300; left >= 0; left--)
		if (!setjmp(escape))
			may_jump(left);
	collect();

	assert_int_equal(stats_of(0).missed, 0);
	assert_int_equal(seen_count, 1);
	assert_int_equal(seen[0].numbers[0], 0);
}

static void stacks_have_their_callers_and_no_trampoline(void **)
{
	void *truth[3];

	client.config_flags = KSTROBE_CONFIG_COPY_STACK;
	add(AT(leaf, .flags = KSTROBE_PROBE_USER_STACK));
	add(RETURN(leaf, .flags = KSTROBE_PROBE_USER_STACK));
	add(RETURN(middle, .flags = KSTROBE_PROBE_UNRECORDED));
	add(RETURN(outer, .flags = KSTROBE_PROBE_UNRECORDED));
	start();
	for (volatile int round = 0; round < 2; round++) {
		outer(0);
		if (!round) {
			trampoline = (uintptr_t)called_from[1];
			assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
		}
	}
	memcpy(truth, called_from, sizeof(truth));
	collect();

	assert_int_not_equal(trampoline, truth[1]);
	assert_int_equal(seen_count, 2);
	assert_int_equal(seen[0].user[0], (uintptr_t)leaf);
	assert_memory_equal(seen[0].user + 1, truth, sizeof(truth));
	assert_memory_equal(seen[1].user, truth, sizeof(truth));
	assert_false(seen[0].has_trampoline);
}

static void other_sources_see_no_trampoline_either(void **)
{
	char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const void *truth = NULL;
	size_t found = 0;

	add(RETURN(touch_within, .flags = KSTROBE_PROBE_UNRECORDED));
	client_start(&client,
		     ARGUMENT(source, .type = KSTROBE_SOURCE_COUNTER, .period = 1, .budget_ppm = KSTROBE_MAX_BUDGET_PPM,
			      .event_type = PERF_TYPE_SOFTWARE, .event_config = PERF_COUNT_SW_PAGE_FAULTS));
	for (volatile int round = 0; round < 2; round++) {
		truth = touch_within(page);
		assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
	}
	collect();
	munmap(page, PAGE_BYTES);

	for (size_t i = 0; i < seen_count; i++)
		found += seen[i].user[1] == (uintptr_t)called_from[0] && seen[i].user[2] == (uintptr_t)truth;
	assert_int_equal(stats_of(0).hits, 1);
	assert_int_not_equal(found, 0);
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		CASE(pairs_hold_through_recursion_and_threads),	   CASE(calls_too_deep_for_the_kernel_are_missed),
		CASE(tail_calls_each_have_their_return),	   CASE(calls_left_by_a_jump_take_no_room),
		CASE(stacks_have_their_callers_and_no_trampoline), CASE(other_sources_see_no_trampoline_either),
	};

	return cmocka_run_group_tests(cases, open_program, NULL);
}
