// SPDX-License-Identifier: GPL-2.0
/*
 * The module's own measure of its cost lacks the kernel's way to a probe and our work on a record, which are most of a
 * hit. So these are about the instructions that the benches hit-cost and sample-cost count, at a nanosecond each.
 */
#include "daemon/script/rates.h"

#define KERNEL_HIT_NS	   750
#define USER_HIT_NS	   2000
#define USER_RETURN_HIT_NS 3200
#define RECORD_NS	   750
#define STACK_NS	   5000

static guint estimate_hit_ns(const Probe *probe)
{
	guint32 type = probe->request.type, flags = probe->request.flags;
	guint hit_ns = type == KSTROBE_PROBE_USER_RETURN ? USER_RETURN_HIT_NS
		       : type == KSTROBE_PROBE_USER	 ? USER_HIT_NS
							 : KERNEL_HIT_NS;

	/* Where the module may sample the records, it holds them to the budget by itself. */
	if (flags & (KSTROBE_PROBE_SUM | KSTROBE_PROBE_UNRECORDED | KSTROBE_PROBE_MAY_SAMPLE))
		return hit_ns;
	return hit_ns + RECORD_NS + (flags & (KSTROBE_PROBE_KERNEL_STACK | KSTROBE_PROBE_USER_STACK) ? STACK_NS : 0);
}

void rates_limit(Plan *plan, guint32 budget_ppm)
{
	for (guint i = 0; i < plan->probes->len; i++) {
		Probe *probe = plan->probes->pdata[i];

		probe->request.max_rate_hz = MAX(budget_ppm * 1000 / estimate_hit_ns(probe), 1);
		probe->remedy = "a higher budget allows more";
	}
}
