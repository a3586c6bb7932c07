/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The time that a profile on an interval has yet to stand for. A run that is skipped or cut short leaves its time to
 * the next, so weights add up to all of the time. It is pure.
 */
#pragma once

#include <glib.h>

/* A run stands for at least half a block and at most this many, or one moment would speak for too long. */
#define ARREARS_MAX_BLOCKS 4

/* It begins as zero. */
struct arrears {
	double owed_ns; /* below zero if runs have stood for more than has passed */
};

/* What a whole run accounts for. */
struct claim {
	double weighed_ns; /* by its weights */
	double missed_ns;  /* as a loss */
};

void arrears_add(struct arrears *arrears, double passed_ns);

/* For a run that is about to be ordered, once its own block of @every_ns has been added. */
struct claim arrears_claim(const struct arrears *arrears, guint64 every_ns);

/* How far that run has come. It begins as zeros. */
struct progress {
	double sampled_ns;
	double share; /* of its claim, in its batches so far */
};

/* What a batch's weights are multiplied by besides. It is below 1 once the run has outlasted @planned_ns. */
double progress_add(struct progress *progress, guint64 batch_ns, guint64 planned_ns);

/* The run has ended, with @share of its claim in its batches. */
void arrears_settle(struct arrears *arrears, struct claim claim, double share);
