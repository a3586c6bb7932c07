// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/rates.h"

#include <math.h>

#define FIRST_PERIOD_FACTOR 4
/* Fewer runs would let the choice of moments and hosts show in the totals. So the period is lengthened instead. */
#define ENOUGH_RUNS 20000
/* But a few hosts do not run all the time for the sake of that. */
#define SMALL_FLEET_PROBABILITY 0.02
/* A plan that comes this near is left alone, or it would follow the noise. */
#define TOLERANCE 0.03

/* The exponent is told from two rounds with this many samples each, and periods this far apart. */
#define TELLING_SAMPLES 400
#define TELLING_RATIO	1.5
#define MIN_EXPONENT	0.3

static double least_probability(struct rate_goal goal)
{
	return MIN(SMALL_FLEET_PROBABILITY, ENOUGH_RUNS / MAX(goal.possible_runs, 1));
}

static double yield_at(struct rate_plan plan, double period)
{
	return plan.yield * pow(plan.yield_period / period, plan.exponent);
}

struct rate_plan rate_first_plan(struct rate_goal goal)
{
	return (struct rate_plan){ .probability = least_probability(goal),
				   .period = goal.base_period * FIRST_PERIOD_FACTOR,
				   .is_reachable = TRUE,
				   .exponent = 1 };
}

struct rate_plan rate_replan(struct rate_goal goal, struct rate_plan plan)
{
	double shortest = MAX(goal.base_period * RATE_MIN_PERIOD_FACTOR, 1),
	       longest = goal.base_period * RATE_MAX_PERIOD_FACTOR;
	double period;

	if (!(plan.yield > 0))
		return rate_first_plan(goal);

	plan.probability = CLAMP(goal.samples_per_hour / yield_at(plan, goal.base_period), least_probability(goal), 1);
	period = plan.yield_period * pow(plan.yield * plan.probability / goal.samples_per_hour, 1 / plan.exponent);
	plan.period = round(CLAMP(period, shortest, longest));

	/* What the period could not do, as a whole number within its range. */
	plan.probability = goal.samples_per_hour / yield_at(plan, plan.period);
	plan.is_reachable = plan.probability <= 1 + TOLERANCE;
	plan.probability = plan.probability < 1 - TOLERANCE / 10 ? plan.probability : 1;
	return plan;
}

struct rate_plan rate_next_plan(struct rate_goal goal, struct rate_plan plan, struct rate_round round)
{
	double yield, ratio;

	if (!(round.sampled_hours > 0))
		return plan;

	/* One sample more, so that a round with none leads to a rate that is too low and not to an endless one. */
	yield = (round.samples + 1) / round.sampled_hours * round.hosts;
	ratio = plan.yield > 0 ? plan.yield_period / plan.period : 1;
	if (MIN(round.samples, plan.yield_samples) >= TELLING_SAMPLES && MAX(ratio, 1 / ratio) >= TELLING_RATIO)
		plan.exponent = CLAMP(log(yield / plan.yield) / log(ratio), MIN_EXPONENT, 1);

	plan.yield = yield;
	plan.yield_period = plan.period;
	plan.yield_samples = round.samples;
	plan.rounds++;
	if (fabs(yield * plan.probability / goal.samples_per_hour - 1) > TOLERANCE)
		return rate_replan(goal, plan);
	plan.is_reachable = TRUE;
	return plan;
}
