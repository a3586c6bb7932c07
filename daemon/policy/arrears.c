// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/arrears.h"

void arrears_add(struct arrears *arrears, double passed_ns)
{
	arrears->owed_ns += passed_ns;
}

struct claim arrears_claim(const struct arrears *arrears, guint64 every_ns)
{
	double weighed_ns = CLAMP(arrears->owed_ns, (double)every_ns / 2, (double)every_ns * ARREARS_MAX_BLOCKS);

	return (struct claim){ weighed_ns, MAX(arrears->owed_ns - weighed_ns, 0) };
}

double progress_add(struct progress *progress, guint64 batch_ns, guint64 planned_ns)
{
	double factor;

	progress->sampled_ns += (double)batch_ns;
	factor = (double)planned_ns / MAX(progress->sampled_ns, (double)planned_ns);
	progress->share += factor * (double)batch_ns / (double)planned_ns;
	return factor;
}

void arrears_settle(struct arrears *arrears, struct claim claim, double share)
{
	arrears->owed_ns -= (claim.weighed_ns + claim.missed_ns) * share;
	/* A large surplus, as after `every` was shortened, is forgotten, so that weights are not low for long. */
	arrears->owed_ns = MAX(arrears->owed_ns, -claim.weighed_ns / 2);
}
