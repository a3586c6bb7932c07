/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The controller that turns a target of samples an hour into a share of the time and a period. It is pure: it has no
 * clock, no randomness and no I/O, and it does not care whether a service runs on one host or on ten thousand.
 *
 * A sample that is taken under a plan weighs its period, divided by the plan's probability.
 */
#pragma once

#include <glib.h>

/* The period stays within these multiples of the base. */
#define RATE_MIN_PERIOD_FACTOR 0.02
#define RATE_MAX_PERIOD_FACTOR 1000.0

struct rate_goal {
	double samples_per_hour; /* over all hosts */
	double base_period;	 /* what is kept to while the probability can do the work */
	double possible_runs;	 /* in a round, over all hosts, if each ran without a pause */
};

struct rate_plan {
	double probability; /* that a given moment on a given host is sampled */
	double period;
	gboolean is_reachable; /* as far as is known */

	/* What has been learnt. */
	double yield;	     /* samples an hour at a probability of 1 and at yield_period; 0 if unknown */
	double yield_period; /* that of the last round */
	double yield_samples;
	double exponent; /* the yield goes with the period to minus this; below 1 where long waits are always taken */
	guint64 rounds;
};

/* What came of a plan. */
struct rate_round {
	double samples;
	double sampled_hours; /* summed over hosts */
	double hosts;
};

struct rate_plan rate_first_plan(struct rate_goal goal);
struct rate_plan rate_next_plan(struct rate_goal goal, struct rate_plan plan, struct rate_round round);

/* For a goal that has changed, from what is known already. */
struct rate_plan rate_replan(struct rate_goal goal, struct rate_plan plan);
