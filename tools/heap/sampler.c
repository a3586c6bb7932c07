// SPDX-License-Identifier: MIT
#include "tools/heap/sampler.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include "uapi/kstrobe_heap.h"

THREAD_LOCAL size_t sampler_countdown;

static THREAD_LOCAL struct {
	size_t period;	 /* zero until the thread has begun */
	size_t deferred; /* bytes before the picked one, beyond the countdown */
	size_t place;	 /* of the picked byte, in its stretch */
	uint64_t random;
} thread;

/* By hand, since strtoull() may change errno, and needs a locale that the first allocations come before. */
static size_t read_period(void)
{
	const char *text = secure_getenv(KSTROBE_HEAP_PERIOD_VARIABLE) ?: "";
	size_t period = 0;

	for (; *text >= '0' && *text <= '9' && period <= KSTROBE_HEAP_MAX_PERIOD; text++)
		period = 10 * period + (*text - '0');
	return period && !*text && period <= KSTROBE_HEAP_MAX_PERIOD ? period : KSTROBE_HEAP_DEFAULT_PERIOD;
}

/* The upper bits of a linear congruential generator, with Knuth's multiplier. */
static size_t pick_place(void)
{
	thread.random = thread.random * 6364136223846793005ULL + 1;
	return (size_t)((unsigned __int128)thread.random * thread.period >> 64);
}

/* Returns the bytes before the first picked one. */
static size_t begin(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	thread.random = ((uint64_t)now.tv_nsec << 22 ^ (uintptr_t)&thread) * 0x9e3779b97f4a7c15ULL;
	thread.period = read_period();
	return thread.place = pick_place();
}

size_t sampler_weigh(size_t size)
{
	size_t distance = thread.period ? sampler_countdown + size + thread.deferred : begin();
	size_t weight = size >= thread.period ? size : 0;

	if (!weight) {
		for (; distance < size; weight += thread.period) {
			distance += thread.period - thread.place;
			distance += thread.place = pick_place();
		}
		distance -= size;
	}

	sampler_countdown = distance < thread.period ? distance : thread.period - 1;
	thread.deferred = distance - sampler_countdown;
	return weight;
}

/* Or else all the children of one parent would pick the same bytes. */
static void begin_anew(void)
{
	thread.period = sampler_countdown = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, begin_anew);
}
