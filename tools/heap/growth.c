// SPDX-License-Identifier: MIT
/* All threads share this state. A race can change how densely they sample, but that biases nothing. */
#include "tools/heap/growth.h"

#include <stdint.h>

#define DENSITY 3
/* Bytes of dense sampling for each byte of growth. It goes on as long as one byte in so many stays in use. */
#define CREDIT_PER_BYTE 4
/* Past this many periods, a heap has samples enough. */
#define LARGE_HEAP_PERIODS 256
/* So that it ends soon after the growth does. */
#define MAX_CREDIT_PERIODS 8

#define LOAD(variable)	       __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

static int64_t in_use_bytes, record_bytes, credit_bytes;

void growth_add(size_t weight, size_t period)
{
	int64_t bytes = __atomic_add_fetch(&in_use_bytes, weight, __ATOMIC_RELAXED), record = LOAD(record_bytes);

	if (bytes <= record || record >= (int64_t)period * LARGE_HEAP_PERIODS)
		return;
	STORE(record_bytes, bytes);
	if (LOAD(credit_bytes) < (int64_t)period * MAX_CREDIT_PERIODS)
		__atomic_add_fetch(&credit_bytes, CREDIT_PER_BYTE * (bytes - record), __ATOMIC_RELAXED);
}

void growth_remove(size_t weight)
{
	__atomic_sub_fetch(&in_use_bytes, weight, __ATOMIC_RELAXED);
}

size_t growth_next_stretch(size_t period)
{
	size_t stretch = period / DENSITY;

	if (!stretch || LOAD(credit_bytes) <= 0)
		return period;
	__atomic_sub_fetch(&credit_bytes, stretch, __ATOMIC_RELAXED);
	return stretch;
}
