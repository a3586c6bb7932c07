// SPDX-License-Identifier: GPL-2.0
#include "lib/diff/interval.h"

#include <glib.h>
#include <math.h>

/* Searches are by halving, between these limits. */
#define HALVINGS      40
#define MAX_LOG_RATIO 100.0
#define MAX_Z	      38.0

/* The weight of the sample that a random unit of the sum belongs to, or 0. */
static double typical_weight(const struct tally *tally, enum diff_side side)
{
	return tally->sum[side] > 0 ? tally->squares[side] / tally->sum[side] : 0;
}

/*
 * Rare, heavy samples may by chance all fall on one side, and the other then looks surer than it is. So the sides'
 * weights may differ only as much as those of the whole do, and the lighter is raised to that.
 */
struct evidence evidence_of(const struct tally *part, const struct tally *whole)
{
	double usual_step = typical_weight(whole, DIFF_AFTER) / typical_weight(whole, DIFF_BEFORE);
	double before = typical_weight(part, DIFF_BEFORE), after = typical_weight(part, DIFF_AFTER);

	before = before > 0 ? MAX(before, after / MAX(usual_step, 1)) : after / usual_step;
	after = after > 0 ? MAX(after, before * MIN(usual_step, 1)) : before * usual_step;
	return (struct evidence){ { part->sum[DIFF_BEFORE] / before, part->sum[DIFF_AFTER] / after }, after / before };
}

static double surprise(double seen, double expected)
{
	return seen > 0 ? seen * log(seen / expected) : 0;
}

double evidence_deviance(struct evidence evidence, double ratio)
{
	double odds = ratio / evidence.step;
	double before = (evidence.count[DIFF_BEFORE] + evidence.count[DIFF_AFTER]) / (1 + odds);
	double half =
		surprise(evidence.count[DIFF_BEFORE], before) + surprise(evidence.count[DIFF_AFTER], before * odds);

	return 2 * MAX(half, 0);
}

/* The logarithm of the ratio that is @z standard errors off, between those of one that is nearer and one further. */
static double find_bound(struct evidence evidence, double z, double near, double far)
{
	for (int i = 0; i < HALVINGS; i++) {
		double middle = (near + far) / 2;

		*(evidence_deviance(evidence, exp(middle)) < z * z ? &near : &far) = middle;
	}
	return far;
}

struct interval evidence_interval(struct evidence evidence, double z, double log_variance)
{
	double margin = z * sqrt(log_variance), ratio, middle;

	if (evidence.count[DIFF_BEFORE] <= 0)
		return (struct interval){ INFINITY,
					  exp(find_bound(evidence, z, MAX_LOG_RATIO, -MAX_LOG_RATIO) - margin),
					  INFINITY };
	if (evidence.count[DIFF_AFTER] <= 0)
		return (struct interval){ 0, 0, exp(find_bound(evidence, z, -MAX_LOG_RATIO, MAX_LOG_RATIO) + margin) };

	ratio = evidence.step * evidence.count[DIFF_AFTER] / evidence.count[DIFF_BEFORE];
	middle = log(ratio);
	return (struct interval){
		ratio,
		ratio / exp(hypot(find_bound(evidence, z, middle, -MAX_LOG_RATIO) - middle, margin)),
		ratio * exp(hypot(find_bound(evidence, z, middle, MAX_LOG_RATIO) - middle, margin)),
	};
}

double tally_log_variance(const struct tally *tally)
{
	return typical_weight(tally, DIFF_BEFORE) / tally->sum[DIFF_BEFORE] +
	       typical_weight(tally, DIFF_AFTER) / tally->sum[DIFF_AFTER];
}

double interval_z(double chance)
{
	double low = 0, high = MAX_Z;

	for (int i = 0; i < HALVINGS; i++) {
		double middle = (low + high) / 2;

		*(erfc(middle / M_SQRT2) > chance ? &low : &high) = middle;
	}
	return high;
}
