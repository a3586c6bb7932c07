// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "probe_request.c"

/* Too large for the stack, so each is a constant. */
#define EXPECT_PROBE(is_valid, kind, ...)                                                                \
	do {                                                                                             \
		static const struct kstrobe_probe probe = { .type = KSTROBE_PROBE_##kind, __VA_ARGS__ }; \
                                                                                                         \
		KUNIT_EXPECT_EQ(test, probe_request_is_valid(&probe), is_valid);                         \
	} while (0)
#define EXPECT_FETCH(is_valid, kind, from, ...) \
	EXPECT_PROBE(is_valid, kind, .fetch_count = 1, .fetches = { { .base = KSTROBE_BASE_##from, __VA_ARGS__ } })
#define EXPECT_TEST(is_valid, value, ...)                                                                            \
	EXPECT_PROBE(is_valid, USER, .fetch_count = 1, .fetches = { { .type = KSTROBE_VALUE_##value, .bytes = 8 } }, \
		     .test_count = 1, .tests = { { __VA_ARGS__ } })

#define TEXT(limit) .type = KSTROBE_VALUE_STRING, .bytes = (limit)
#define LIST(limit) .type = KSTROBE_VALUE_STRINGS, .bytes = (limit)
#define NOTED                                               \
	{                                                   \
		.flags = KSTROBE_FETCH_AT_ENTRY, .bytes = 8 \
	}

static void place_has_only_the_fields_of_its_type(struct kunit *test)
{
	EXPECT_PROBE(true, TRACEPOINT, .tracepoint = 1);
	EXPECT_PROBE(false, TRACEPOINT, .fd = 1);
	EXPECT_PROBE(false, USER_RETURN + 1);
	EXPECT_PROBE(true, KERNEL, .symbol = "f", .offset = 4);
	EXPECT_PROBE(false, KERNEL, .symbol = "f", .offset = 1ULL << 32);
	EXPECT_PROBE(false, KERNEL_RETURN, .symbol = "f", .offset = 4);
	EXPECT_PROBE(false, KERNEL);
	EXPECT_PROBE(false, KERNEL, .symbol = { [0 ... 255] = 'f' });
	EXPECT_PROBE(false, USER, .symbol = "f");
	EXPECT_PROBE(false, USER, .offset = 1ULL << 63);
}

static void flags_that_contradict_are_refused(struct kunit *test)
{
	EXPECT_PROBE(true, USER_RETURN, .flags = KSTROBE_PROBE_PAIR | KSTROBE_PROBE_SUM);
	EXPECT_PROBE(false, USER, .flags = KSTROBE_PROBE_PAIR);
	EXPECT_PROBE(true, USER_RETURN, .flags = KSTROBE_PROBE_PAIR | KSTROBE_PROBE_BY_EXITS);
	EXPECT_PROBE(false, USER_RETURN, .flags = KSTROBE_PROBE_BY_EXITS);
	EXPECT_PROBE(false, KERNEL_RETURN, .symbol = "f", .flags = KSTROBE_PROBE_PAIR | KSTROBE_PROBE_BY_EXITS);
	EXPECT_PROBE(false, USER_RETURN, .flags = KSTROBE_PROBE_IN_BODY);
	EXPECT_PROBE(false, USER, .flags = KSTROBE_PROBE_SUM | KSTROBE_PROBE_USER_STACK);
	EXPECT_PROBE(false, USER, .flags = KSTROBE_PROBE_SUM | KSTROBE_PROBE_MAY_SAMPLE);
	EXPECT_PROBE(false, USER, .flags = BIT(31));
}

static void fetch_stays_within_what_its_site_has(struct kunit *test)
{
	EXPECT_FETCH(true, USER, REGISTER, .index = ARCH_REGISTERS - 1, .bytes = 8);
	EXPECT_FETCH(false, USER, REGISTER, .index = ARCH_REGISTERS, .bytes = 8);
	EXPECT_FETCH(false, TRACEPOINT, REGISTER, .bytes = 8);
	EXPECT_FETCH(false, USER, FIELD, .base_bytes = 8, .bytes = 8);
	EXPECT_FETCH(false, TRACEPOINT, FIELD, .base_bytes = 3, .bytes = 8);
	EXPECT_FETCH(false, TRACEPOINT, FIELD, .bytes = 8);
	EXPECT_FETCH(true, TRACEPOINT, FIELD, TEXT(16));
	EXPECT_FETCH(false, TRACEPOINT, DYNAMIC, LIST(16));
	EXPECT_FETCH(false, USER, NAME, .bytes = 8);
	EXPECT_FETCH(false, USER, NAME + 1, .bytes = 8);
	EXPECT_FETCH(false, USER, SLOT, .index = KSTROBE_THREAD_SLOTS, .bytes = 8);
	EXPECT_FETCH(false, USER, ZERO, .slot = KSTROBE_THREAD_SLOTS, .bytes = 8);
	EXPECT_FETCH(false, USER, ZERO, .loads = KSTROBE_MAX_LOADS + 1, .bytes = 8);
	EXPECT_FETCH(false, USER_RETURN, DURATION, .bytes = 8);
	EXPECT_FETCH(false, USER_RETURN, ZERO, .flags = KSTROBE_FETCH_AT_ENTRY, .bytes = 8);
}

static void values_at_their_limits(struct kunit *test)
{
	EXPECT_FETCH(false, USER, ZERO, .bytes = 0);
	EXPECT_FETCH(false, USER, ZERO, .bytes = 16);
	EXPECT_FETCH(false, USER, ZERO, TEXT(0));
	EXPECT_FETCH(false, USER, ZERO, TEXT(KSTROBE_MAX_STRING_BYTES + 1));
	EXPECT_FETCH(false, USER, ZERO, TEXT(8), .flags = KSTROBE_FETCH_SAVE);
	EXPECT_FETCH(false, USER, ZERO, LIST(8), .flags = KSTROBE_FETCH_UNRECORDED);
	EXPECT_PROBE(true, USER, .fetch_count = 3, .fetches = { { LIST(256) }, { TEXT(256) }, { TEXT(248) } });
	EXPECT_PROBE(false, USER, .fetch_count = 3, .fetches = { { LIST(256) }, { TEXT(256) }, { TEXT(249) } });
	EXPECT_PROBE(true, USER, .flags = KSTROBE_PROBE_SUM, .fetch_count = 1, .fetches = { { TEXT(128) } });
	EXPECT_PROBE(false, USER, .flags = KSTROBE_PROBE_SUM, .fetch_count = 1, .fetches = { { TEXT(129) } });
	EXPECT_PROBE(true, USER_RETURN, .flags = KSTROBE_PROBE_PAIR, .fetch_count = 4,
		     .fetches = { [0 ... 3] = NOTED });
	EXPECT_PROBE(false, USER_RETURN, .flags = KSTROBE_PROBE_PAIR, .fetch_count = 5,
		     .fetches = { [0 ... 4] = NOTED });
	EXPECT_PROBE(false, USER, .fetch_count = KSTROBE_MAX_FETCHES + 1);
	EXPECT_PROBE(false, USER, .test_count = KSTROBE_MAX_TESTS + 1);
}

static void test_must_suit_its_value(struct kunit *test)
{
	EXPECT_TEST(true, NUMBER, .type = KSTROBE_TEST_ANY_BIT);
	EXPECT_TEST(false, NUMBER, .type = KSTROBE_TEST_ANY_BIT + 1);
	EXPECT_TEST(false, NUMBER, .fetch = 1);
	EXPECT_TEST(true, STRING, .text = { [0 ... 30] = 'x' });
	EXPECT_TEST(false, STRING, .text = { [0 ... 31] = 'x' });
	EXPECT_TEST(false, STRING, .type = KSTROBE_TEST_BELOW);
	EXPECT_TEST(false, STRINGS, .type = KSTROBE_TEST_EQUAL);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(place_has_only_the_fields_of_its_type),
	KUNIT_CASE(flags_that_contradict_are_refused),
	KUNIT_CASE(fetch_stays_within_what_its_site_has),
	KUNIT_CASE(values_at_their_limits),
	KUNIT_CASE(test_must_suit_its_value),
	{},
};

static struct kunit_suite suite = { .name = "probe_request", .test_cases = cases };
kunit_test_suite(suite);
