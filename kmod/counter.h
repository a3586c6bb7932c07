/* SPDX-License-Identifier: GPL-2.0 */
/* A source's perf event on each CPU, through hotplug and suspend. All is under the capture's lock. */
#ifndef KSTROBE_COUNTER_H
#define KSTROBE_COUNTER_H

#include <linux/perf_event.h>

#include "source.h"

/* With a period of 0 and no handler, the events only count. The handler's context is its CPU's sampler. */
struct counter_kind {
	u64 period;
	perf_overflow_handler_t handler;
};

/* ENOENT if this machine has no such counter. */
int counters_check(const struct source *source, struct counter_kind kind);
int counters_start(struct source *source, struct counter_kind kind);
void counters_repair(struct source *source, struct counter_kind kind);
void counters_stop(struct source *source);

static inline bool counter_is_software(const struct source *source)
{
	return source->request.event_type == PERF_TYPE_SOFTWARE;
}

#endif
