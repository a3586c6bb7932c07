// SPDX-License-Identifier: MIT
#include "tools/heap/rate_cap.h"

#include "tools/heap/sampler.h"
#include "uapi/kstrobe_heap.h"

#define INTERVAL_NS (1000000000 / KSTROBE_HEAP_MAX_RATE_HZ)
/* With each so many samples beyond the burst, the least weight doubles. */
#define SAMPLES_PER_DOUBLING 32
#define MAX_DOUBLINGS	     50

/* When the samples so far will have been paid for, at an interval each. Threads that race may get one for free. */
static uint64_t paid_ns;

size_t rate_cap_apply(size_t weight, uint64_t now_ns)
{
	uint64_t until_ns = __atomic_load_n(&paid_ns, __ATOMIC_RELAXED);
	uint64_t owed = until_ns > now_ns ? (until_ns - now_ns) / INTERVAL_NS : 0;
	uint64_t doublings = owed > KSTROBE_HEAP_BURST ? (owed - KSTROBE_HEAP_BURST) / SAMPLES_PER_DOUBLING : 0;
	size_t least = (size_t)1 << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);

	if (weight < least && sampler_random_below(least) >= weight)
		return 0;

	if (until_ns < now_ns)
		__atomic_store_n(&paid_ns, now_ns, __ATOMIC_RELAXED);
	__atomic_add_fetch(&paid_ns, INTERVAL_NS, __ATOMIC_RELAXED);
	return weight < least ? least : weight;
}
