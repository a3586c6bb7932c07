/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How sure a ratio of two sums of weighted samples is. Samples are taken to arrive at random, so a sum's variance is
 * the sum of their squares. Bounds come from the likelihood ratio, which holds far into the tails and at small counts.
 */
#pragma once

enum diff_side {
	DIFF_BEFORE,
	DIFF_AFTER,
	DIFF_SIDES,
};

/* Each is by side. */
struct tally {
	double sum[DIFF_SIDES];
	double squares[DIFF_SIDES];
};

/* A tally as the counts of equal samples that would be as sure. */
struct evidence {
	double count[DIFF_SIDES];
	double step; /* what such a sample weighs after, over what it weighs before */
};

/* Of after to before. The ratio and the high end are infinite if there was nothing before. */
struct interval {
	double ratio, low, high;
};

/* @whole has samples on both sides, and @part, which is of it, on at least one. */
struct evidence evidence_of(const struct tally *part, const struct tally *whole);

/* The square of the standard errors that lie between @evidence and @ratio. */
double evidence_deviance(struct evidence evidence, double ratio);

/* Out to @z standard errors. @log_variance is that of the logarithm of what the ratio will be divided by. */
struct interval evidence_interval(struct evidence evidence, double z, double log_variance);

/* That of the ratio of a tally with many samples. */
double tally_log_variance(const struct tally *tally);

/* The standard errors beyond which, on either side, a normal variable falls with this chance. */
double interval_z(double chance);
