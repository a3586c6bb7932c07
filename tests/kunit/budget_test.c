// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "budget.c"

#define SHARE_PPM 50000
#define PERIOD_NS (100 * NSEC_PER_USEC)

/* A source on a made-up clock */
struct simulation {
	struct budget budget;
	u64 now_ns;
	u32 changes; /* of the period, in the last run */
};

/* Returns the share of the time that the samples took, in ppm. */
static u64 run(struct simulation *simulation, u64 cost_ns, u64 duration_ms)
{
	u64 start_ns = simulation->now_ns, spent_ns = 0;

	simulation->changes = 0;
	while (simulation->now_ns - start_ns < duration_ms * NSEC_PER_MSEC) {
		unsigned int shift = simulation->budget.shift;

		simulation->now_ns += max_t(u64, PERIOD_NS << shift, cost_ns);
		spent_ns += cost_ns;
		budget_charge(&simulation->budget, cost_ns, simulation->now_ns);
		simulation->changes += simulation->budget.shift != shift;
	}
	return spent_ns * 1000000 / (simulation->now_ns - start_ns);
}

static struct simulation begin(void)
{
	struct simulation simulation = { .now_ns = NSEC_PER_SEC };

	budget_init(&simulation.budget, SHARE_PPM, simulation.now_ns);
	return simulation;
}

static void cheap_source_is_left_alone(struct kunit *test)
{
	struct simulation simulation = begin();

	KUNIT_EXPECT_EQ(test, run(&simulation, 4900, 1000), 49000);
	KUNIT_EXPECT_EQ(test, simulation.changes, 0);
}

static void dear_source_settles_just_below_its_share(struct kunit *test)
{
	for (u64 cost_ns = 5500; cost_ns < NSEC_PER_MSEC; cost_ns += cost_ns / 3) {
		struct simulation simulation = begin();
		u64 share_ppm;

		run(&simulation, cost_ns, 1000);
		share_ppm = run(&simulation, cost_ns, 2000);
		KUNIT_EXPECT_LE_MSG(test, share_ppm, SHARE_PPM, "at %llu ns a sample", cost_ns);
		KUNIT_EXPECT_GT_MSG(test, share_ppm, SHARE_PPM / 3, "at %llu ns a sample", cost_ns);
		KUNIT_EXPECT_EQ_MSG(test, simulation.changes, 0, "at %llu ns a sample", cost_ns);
	}
}

static void source_that_takes_the_whole_cpu_is_checked_within_an_epoch(struct kunit *test)
{
	struct simulation simulation = begin();

	KUNIT_EXPECT_LT(test, run(&simulation, PERIOD_NS, 100), 250000);
}

static void period_comes_back_when_samples_get_cheap(struct kunit *test)
{
	struct simulation simulation = begin();

	run(&simulation, PERIOD_NS, 1000);
	KUNIT_ASSERT_EQ(test, simulation.budget.shift, 5);
	run(&simulation, 1000, 250);
	KUNIT_EXPECT_EQ(test, simulation.budget.shift, 0);
}

static void one_stalled_sample_costs_one_step(struct kunit *test)
{
	struct simulation simulation = begin();

	run(&simulation, 80 * NSEC_PER_MSEC, 1);
	KUNIT_EXPECT_EQ(test, simulation.budget.shift, 1);
	run(&simulation, 1000, 150);
	KUNIT_EXPECT_EQ(test, simulation.budget.shift, 0);
}

static void long_silence_pays_for_the_sample_that_ends_it(struct kunit *test)
{
	struct simulation simulation = begin();

	budget_charge(&simulation.budget, 20 * NSEC_PER_MSEC, simulation.now_ns + NSEC_PER_SEC);
	KUNIT_EXPECT_EQ(test, simulation.budget.shift, 0);
}

static void doubling_has_an_end(struct kunit *test)
{
	struct budget budget;

	budget_init(&budget, 1, 0);
	for (u64 now_ns = 1; now_ns < 100; now_ns++)
		budget_charge(&budget, NSEC_PER_MSEC, now_ns);
	KUNIT_EXPECT_EQ(test, budget.shift, BUDGET_MAX_SHIFT);
}

static void clock_that_steps_back_lifts_no_throttle(struct kunit *test)
{
	struct simulation simulation = begin();

	budget_charge(&simulation.budget, 80 * NSEC_PER_MSEC, simulation.now_ns);
	budget_charge(&simulation.budget, 1000, simulation.now_ns - 10);
	KUNIT_EXPECT_EQ(test, simulation.budget.shift, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(cheap_source_is_left_alone),
	KUNIT_CASE(dear_source_settles_just_below_its_share),
	KUNIT_CASE(source_that_takes_the_whole_cpu_is_checked_within_an_epoch),
	KUNIT_CASE(period_comes_back_when_samples_get_cheap),
	KUNIT_CASE(one_stalled_sample_costs_one_step),
	KUNIT_CASE(long_silence_pays_for_the_sample_that_ends_it),
	KUNIT_CASE(doubling_has_an_end),
	KUNIT_CASE(clock_that_steps_back_lifts_no_throttle),
	{},
};

static struct kunit_suite suite = { .name = "budget", .test_cases = cases };
kunit_test_suite(suite);
