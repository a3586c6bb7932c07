/* SPDX-License-Identifier: MIT */
/*
 * Which allocations are sampled. A stream of bytes is cut into stretches, one byte of each is picked at random, and a
 * block weighs the stretches whose picked bytes are in it. A stretch has its length before its byte is picked, so on
 * average a block weighs its bytes, whatever the lengths depend on. A thread does that twice:
 *
 * 1. To all that it allocates, with short stretches. That gives candidates, for one subtraction in each malloc().
 * 2. To the candidates' weights, with a stream for each size and stretches of up to a period. Blocks of one size tend
 *    to share their fate, so chance has less say in how many samples stay in use.
 *
 * A block that is longer than a step's stretches can be passes that step, and weighs its size.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Bytes until the thread must ask sampler_weigh(). Never a whole short stretch, and zero in a new thread. */
extern THREAD_LOCAL size_t sampler_countdown __attribute__((visibility("hidden")));

/* If this is true, sampler_weigh() must follow with the same size. */
static inline bool sampler_is_due(size_t size)
{
	bool is_due;

#ifdef __x86_64__
	/* gcc would load, subtract and store. */
	__asm__("sub %2, %0" : "+m"(sampler_countdown), "=@ccc"(is_due) : "r"(size));
#else
	is_due = __builtin_sub_overflow(sampler_countdown, size, &sampler_countdown);
#endif
	return __builtin_expect(is_due, false);
}

/* The bytes that the block stands for, or zero if it is not sampled. */
size_t sampler_weigh(size_t size);

/* These are for a thread that has called that. */
size_t sampler_period(void);
size_t sampler_random_below(size_t limit);
