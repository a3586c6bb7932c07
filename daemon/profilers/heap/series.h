/* SPDX-License-Identifier: GPL-2.0 */
/* The four series of the heap profiler, as both of its ways of learning feed them. */
#pragma once

#include "daemon/observation.h"
#include "lib/read/jemalloc_dump.h"

/* Each has its objects in the next. */
enum {
	HEAP_IN_USE = 0,
	HEAP_ALLOCATED = 2,
	HEAP_SERIES = 4,
};

struct heap_outlet {
	struct observer next;
	guint source;	 /* of the first series */
	gint64 snapshot; /* the number of the one that is being taken */
};

void heap_tell_allocated(const struct heap_outlet *outlet, const Observation *observation, struct heap_tally tally);
void heap_tell_in_use(const struct heap_outlet *outlet, const Observation *observation, struct heap_tally tally);

/* Of a process with nothing in use: one sample of no weight, so that this snapshot replaces the last. */
void heap_tell_empty(const struct heap_outlet *outlet, const Observation *observation);
