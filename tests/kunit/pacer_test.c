// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "budget.h"
#include "pacer.c"

static void weights_add_up_to_the_axis(struct kunit *test)
{
	static const u64 periods[] = { 1, 2, 7, 10101010, KSTROBE_MAX_PERIOD };

	for (size_t i = 0; i < ARRAY_SIZE(periods); i++) {
		u64 position = 0, weights = 0;
		struct pacer pacer;

		pacer_init(&pacer, periods[i], i);
		for (int sample = 0; sample < 2000; sample++) {
			u64 block_start = weights;

			position += pacer_next_block(&pacer, sample / 100 % 4);
			weights += pacer.block;
			KUNIT_ASSERT_GT(test, position, block_start);
			KUNIT_ASSERT_LE(test, position, weights);
		}
	}
}

static void work_that_repeats_at_the_period_is_not_aliased(struct kunit *test)
{
	/* A seed of zero would stop a xorshift generator. */
	for (u32 seed = 0; seed < 5; seed++) {
		u32 tenths[10] = {};
		struct pacer pacer;
		u64 position = 0;

		pacer_init(&pacer, 1000000, seed);
		for (int sample = 0; sample < 10000; sample++) {
			position += pacer_next_block(&pacer, 0);
			tenths[position % 1000000 / 100000]++;
		}
		for (size_t i = 0; i < ARRAY_SIZE(tenths); i++)
			KUNIT_EXPECT_LE_MSG(test, abs((int)tenths[i] - 1000), 120, "seed %u, tenth %zu", seed, i);
	}
}

static void overflows_vary_by_a_quarter_around_the_period(struct kunit *test)
{
	u64 sum = 0, least = U64_MAX, most = 0;
	struct pacer pacer;

	pacer_init(&pacer, 500, 1);
	for (int sample = 0; sample < 10000; sample++) {
		u64 distance = pacer_next_overflow(&pacer, 1);

		sum += distance;
		least = min(least, distance);
		most = max(most, distance);
	}
	KUNIT_EXPECT_EQ(test, least, 750);
	KUNIT_EXPECT_EQ(test, most, 1250);
	KUNIT_EXPECT_LE(test, abs((s64)sum / 10000 - 1000), 5);

	pacer_init(&pacer, 1, 1);
	KUNIT_EXPECT_EQ(test, pacer_next_overflow(&pacer, 0), 1);
}

static void longest_period_fully_throttled_stays_positive(struct kunit *test)
{
	struct pacer pacer;

	pacer_init(&pacer, KSTROBE_MAX_PERIOD, 1);
	for (int sample = 0; sample < 100; sample++) {
		KUNIT_ASSERT_GT(test, (s64)pacer_next_block(&pacer, BUDGET_MAX_SHIFT), 0);
		KUNIT_ASSERT_GT(test, (s64)pacer_next_overflow(&pacer, BUDGET_MAX_SHIFT), 0);
	}
}

static void fixed_period_does_not_adapt(struct kunit *test)
{
	struct pacer pacer;

	pacer_init(&pacer, 1234, 1);
	pacer_adapt(&pacer, 1234, 0, 1);
	pacer_adapt(&pacer, 1234, 0, NSEC_PER_SEC);
	KUNIT_EXPECT_EQ(test, pacer.period, 1234);
}

/* Takes @samples of an event that comes at a steady rate, and returns how many that was a second. */
static s64 run_at(struct pacer *pacer, u64 events_per_ms, u32 samples, u64 *now_ns)
{
	u64 start_ns = *now_ns;

	for (u32 sample = 0; sample < samples; sample++) {
		u64 events = pacer_next_overflow(pacer, 0);

		*now_ns += events * NSEC_PER_MSEC / events_per_ms;
		pacer_adapt(pacer, events, 0, *now_ns);
	}
	return samples * NSEC_PER_SEC / (*now_ns - start_ns);
}

static void period_follows_the_rate_of_events(struct kunit *test)
{
	static const u64 events_per_ms[] = { 3000000, 100, 50000, 5000000 };
	struct pacer pacer;
	u64 now_ns = 0;

	pacer_init(&pacer, 1, 1);
	pacer_aim_at_frequency(&pacer, 99, now_ns);
	for (size_t i = 0; i < ARRAY_SIZE(events_per_ms); i++) {
		run_at(&pacer, events_per_ms[i], 200, &now_ns);
		KUNIT_EXPECT_LE_MSG(test, abs(run_at(&pacer, events_per_ms[i], 500, &now_ns) - 99), 3,
				    "at %llu events a millisecond", events_per_ms[i]);
	}
}

static void budget_does_not_feed_back_into_the_period(struct kunit *test)
{
	struct pacer pacer;
	u64 now_ns = 0;

	/* An event each microsecond, so 1,000 Hz means a period of 1,000. */
	pacer_init(&pacer, 1, 1);
	pacer_aim_at_frequency(&pacer, 1000, now_ns);
	for (int i = 0; i < 500; i++) {
		u64 events = pacer_next_overflow(&pacer, 6);

		now_ns += events * NSEC_PER_USEC;
		pacer_adapt(&pacer, events, 6, now_ns);
	}
	KUNIT_EXPECT_LE(test, abs((s64)pacer.period - 1000), 20);
}

static void period_stays_in_range_whatever_the_clock_and_counts_do(struct kunit *test)
{
	static const u32 frequencies_hz[] = { 1, 99, KSTROBE_MAX_FREQUENCY_HZ };

	for (size_t i = 0; i < ARRAY_SIZE(frequencies_hz); i++) {
		struct pacer pacer, dice;
		u64 now_ns = 0;

		pacer_init(&dice, 1, 7);
		pacer_init(&pacer, 1, 1);
		pacer_aim_at_frequency(&pacer, frequencies_hz[i], now_ns);
		for (int sample = 0; sample < 5000; sample++) {
			u64 before = pacer.period;

			now_ns += pacer_random_below(&dice, BIT_ULL(sample / 100)) - 100;
			pacer_adapt(&pacer, U64_MAX >> pacer_random_below(&dice, 64), 0, now_ns);
			KUNIT_ASSERT_GE(test, pacer.period, 1);
			KUNIT_ASSERT_LE(test, pacer.period, min(2 * before, KSTROBE_MAX_PERIOD));
		}
	}
}

static void weights_of_waits_add_up_to_their_lengths(struct kunit *test)
{
	for (unsigned int shift = 0; shift < 4; shift++) {
		u64 lengths = 0, weights = 0;
		struct stratum stratum = {};
		struct pacer pacer, dice;

		pacer_init(&pacer, 100000, shift);
		pacer_init(&dice, 1, 7);
		for (int wait = 0; wait < 20000; wait++) {
			u64 length = pacer_random_below(&dice, BIT_ULL(wait % 22));
			u64 weight = pacer_weigh(&pacer, &stratum, length, shift);

			if (length >= pacer.period << shift)
				KUNIT_ASSERT_EQ(test, weight, length);
			lengths += length;
			weights += weight;
			KUNIT_ASSERT_LE(test, abs((s64)(weights - lengths)), (pacer.period + 500) << shift);
		}
	}
}

static void short_waits_get_their_share_beside_long_ones(struct kunit *test)
{
	u64 of_short = 0, samples = 0;
	struct stratum stratum = {};
	struct pacer pacer;

	/* The two repeat at exactly the period. */
	pacer_init(&pacer, 1000, 1);
	for (int round = 0; round < 10000; round++) {
		u64 first = pacer_weigh(&pacer, &stratum, 100, 0), second = pacer_weigh(&pacer, &stratum, 900, 0);

		of_short += first;
		samples += !!first + !!second;
	}
	KUNIT_EXPECT_LE(test, abs((s64)of_short - 1000000), 100000);
	KUNIT_EXPECT_LE(test, samples, 10001);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(weights_of_waits_add_up_to_their_lengths),
	KUNIT_CASE(short_waits_get_their_share_beside_long_ones),
	KUNIT_CASE(weights_add_up_to_the_axis),
	KUNIT_CASE(work_that_repeats_at_the_period_is_not_aliased),
	KUNIT_CASE(overflows_vary_by_a_quarter_around_the_period),
	KUNIT_CASE(longest_period_fully_throttled_stays_positive),
	KUNIT_CASE(fixed_period_does_not_adapt),
	KUNIT_CASE(period_follows_the_rate_of_events),
	KUNIT_CASE(budget_does_not_feed_back_into_the_period),
	KUNIT_CASE(period_stays_in_range_whatever_the_clock_and_counts_do),
	{},
};

static struct kunit_suite suite = { .name = "pacer", .test_cases = cases };
kunit_test_suite(suite);
