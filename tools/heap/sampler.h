/* SPDX-License-Identifier: MIT */
/*
 * Which allocations are sampled. The bytes that a thread allocates are cut into stretches of one period, and one byte
 * of each is picked at random. A block weighs a period for each picked byte in it. A block of a period or more takes no
 * part in that: it is always sampled, and weighs its size.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Bytes until the thread must ask sampler_weigh(). Never a whole period, and zero in a new thread. */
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
