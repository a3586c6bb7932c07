// SPDX-License-Identifier: GPL-2.0
/*
 * The rate controller, in a simulated fleet of 10,000 hosts. Each host places its runs as the daemon does. Its load has
 * a size of its own, a daily swing and bursts, and each run yields a whole number of samples.
 */
#include <math.h>

#include "daemon/policy/rates.h"
#include "tests/user/profiles.h"

#define HOSTS	    10000
#define ROUNDS	    6
#define DAY_S	    86400.0
#define RUN_S	    10.0
#define BASE_PERIOD (1e9 / 19)

struct service {
	guint hosts;
	double load; /* CPUs on each, on average */
	double target;
	double exponent;
};

struct outcome {
	struct rate_round round;
	double weight_ns, true_ns;
};

static double load_at(double mean, guint host, double time_s)
{
	return mean * (0.25 + 1.5 * (host % 10) / 9.0) * (1 + 0.5 * sin(2 * G_PI * time_s / DAY_S));
}

static void add_run(struct outcome *outcome, const struct service *service, struct rate_plan plan, double load,
		    GRand *random)
{
	double busy_ns = load * g_rand_double_range(random, 0.5, 1.5) * RUN_S * 1e9;
	double period = BASE_PERIOD * pow(plan.period / BASE_PERIOD, service->exponent);
	double samples = floor(busy_ns / period + g_rand_double(random));

	outcome->round.samples += samples;
	outcome->round.sampled_hours += RUN_S / 3600;
	outcome->weight_ns += samples * period / plan.probability;
}

static struct outcome simulate_day(const struct service *service, struct rate_plan plan, GRand *random)
{
	struct outcome outcome = { .round.hosts = service->hosts,
				   .true_ns = service->hosts * service->load * DAY_S * 1e9 };
	double every_s = RUN_S / plan.probability;

	for (guint host = 0; host < service->hosts; host++) {
		for (guint block = 0; block * every_s < DAY_S; block++) {
			double start_s = block * every_s + g_rand_double(random) * (every_s - RUN_S);

			if (start_s < DAY_S)
				add_run(&outcome, service, plan, load_at(service->load, host, start_s), random);
		}
	}
	return outcome;
}

static struct rate_goal goal_of(const struct service *service)
{
	return (struct rate_goal){ service->target, BASE_PERIOD, service->hosts * DAY_S / RUN_S };
}

static void check_service(const struct service *service, GRand *random)
{
	struct rate_plan plan = rate_first_plan(goal_of(service));

	for (guint round = 1; round <= ROUNDS; round++) {
		struct outcome outcome = simulate_day(service, plan, random);
		double share = outcome.round.samples / 24 / service->target;

		if (round >= 3 && (fabs(share - 1) > 0.1 || fabs(outcome.weight_ns / outcome.true_ns - 1) > 0.02 ||
				   !plan.is_reachable))
			fail_msg("%u hosts, load %g, round %u: %g of the target, and %g of the weight", service->hosts,
				 service->load, round, share, outcome.weight_ns / outcome.true_ns);
		plan = rate_next_plan(goal_of(service), plan, outcome.round);
	}
}

static void every_target_is_met_by_the_third_round_with_true_weights(void **state G_GNUC_UNUSED)
{
	static const guint sizes[] = { 10, 90, 900, 9000, HOSTS };
	g_autoptr(GRand) random = g_rand_new_with_seed(5);

	for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++)
		for (int step = 0; step <= 3; step++)
			check_service(&(struct service){ sizes[i], 0.02 * pow(10, step), 30000, 1 }, random);
}

static void waits_whose_samples_do_not_follow_the_period_converge_too(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(6);

	check_service(&(struct service){ 10, 0.02, 30000, 0.5 }, random);
	check_service(&(struct service){ 1000, 1, 30000, 0.5 }, random);
}

static void steady_load_leaves_the_plan_alone_and_a_step_is_followed_at_once(void **state G_GNUC_UNUSED)
{
	struct service service = { 1000, 1, 100000, 1 };
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	struct rate_plan plan = rate_first_plan(goal_of(&service)), before;

	assert_true(plan.probability <= 0.02 && plan.period > BASE_PERIOD);
	for (guint round = 1; round <= 20; round++) {
		service.load = round < 10 ? 1 : 5;
		before = plan;
		plan = rate_next_plan(goal_of(&service), plan, simulate_day(&service, plan, random).round);
		assert_int_equal(plan.probability != before.probability || plan.period != before.period,
				 round == 1 || round == 10);
	}
}

static void target_out_of_reach_is_said_and_stays_within_bounds(void **state G_GNUC_UNUSED)
{
	struct service idle = { 1, 0, 30000, 1 };
	g_autoptr(GRand) random = g_rand_new_with_seed(8);
	struct rate_plan plan = rate_first_plan(goal_of(&idle));

	assert_int_equal(rate_next_plan(goal_of(&idle), plan, (struct rate_round){ .hosts = 1 }).rounds, 0);
	for (guint round = 0; round < ROUNDS; round++)
		plan = rate_next_plan(goal_of(&idle), plan, simulate_day(&idle, plan, random).round);
	assert_false(plan.is_reachable);
	assert_true(plan.probability == 1 && plan.period == round(BASE_PERIOD * RATE_MIN_PERIOD_FACTOR));
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(every_target_is_met_by_the_third_round_with_true_weights),
		cmocka_unit_test(waits_whose_samples_do_not_follow_the_period_converge_too),
		cmocka_unit_test(steady_load_leaves_the_plan_alone_and_a_step_is_followed_at_once),
		cmocka_unit_test(target_out_of_reach_is_said_and_stays_within_bounds),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
