/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a probe does when a thread passes it. These are for any context. They run with interrupts off, and one at a time
 * on each CPU, whatever the capture: a hit that comes from within another is counted as missed, so none can recurse.
 *
 * If hit->faulted is set on return, nothing was done, and the site must read in the page or give up on it, and repeat.
 */
#ifndef KSTROBE_PROBE_HIT_H
#define KSTROBE_PROBE_HIT_H

#include "probe_fetch.h"

void hit_probe(struct probe *probe, struct hit *hit);

/* For a return probe, at the entry. Returns whether the return is wanted, and with _PAIR fills in @call. */
bool hit_entry(struct probe *probe, struct hit *hit, struct call *call);

/* Counts towards the rate of a probe of a file, for an exit that ended no call of its. */
void hit_in_vain(struct probe *probe);

static inline void hit_miss(const struct probe *probe)
{
	this_cpu_inc(probe->cpus->missed);
}

/* On the sampler's CPU, writes the hits that have no record yet. With @may_wait, it returns false at a full ring. */
bool hit_flush(struct sampler *sampler, bool may_wait);

#endif
