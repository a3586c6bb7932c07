// SPDX-License-Identifier: MIT
#include "tools/heap/sampler.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include "tools/heap/growth.h"
#include "uapi/kstrobe_heap.h"

#define SHORT_STRETCHES_PER_PERIOD 32
/* A prime, so that sizes spread over them all. More would part sizes better, but each has an end that is left to
 * chance. */
#define SIZE_STREAMS 61
/* Sizes from here on go by their power of two. */
#define LEAST_ROUGH_SIZE 256

struct stream {
	size_t distance; /* bytes before the next picked one */
	size_t stretch;	 /* the length of the one that this byte is in; zero until the stream has begun */
	size_t place;	 /* of the byte in it */
};

THREAD_LOCAL size_t sampler_countdown;

static THREAD_LOCAL struct {
	size_t period; /* zero until the thread has begun */
	uint64_t random;
	struct stream all, by_size[SIZE_STREAMS];
} thread;

/* Read once: a program may clear its environment before it forks, or change it while a thread begins. */
static size_t process_period;

/* By hand, since strtoull() may change errno, and needs a locale that the first allocations come before. */
static size_t read_period(void)
{
	const char *text = secure_getenv(KSTROBE_HEAP_PERIOD_VARIABLE) ?: "";
	size_t period = 0;

	for (; *text >= '0' && *text <= '9' && period <= KSTROBE_HEAP_MAX_PERIOD; text++)
		period = 10 * period + (*text - '0');
	return period && !*text && period <= KSTROBE_HEAP_MAX_PERIOD ? period : KSTROBE_HEAP_DEFAULT_PERIOD;
}

size_t sampler_period(void)
{
	return thread.period;
}

/* The upper bits of a linear congruential generator, with Knuth's multiplier. */
size_t sampler_random_below(size_t limit)
{
	thread.random = thread.random * 6364136223846793005ULL + 1;
	return (size_t)((unsigned __int128)thread.random * limit >> 64);
}

static size_t short_stretch(size_t period)
{
	return period / SHORT_STRETCHES_PER_PERIOD ?: 1;
}

static void begin_stretch(struct stream *stream, size_t length)
{
	stream->distance += stream->stretch - stream->place;
	stream->stretch = length;
	stream->place = sampler_random_below(length);
	stream->distance += stream->place;
}

/* Returns the length of the stretches whose picked bytes are among the stream's next @bytes. */
static inline size_t advance(struct stream *stream, size_t bytes, size_t (*next_length)(size_t period))
{
	size_t weight = 0;

	while (!stream->stretch || stream->distance < bytes) {
		weight += stream->stretch;
		begin_stretch(stream, next_length(thread.period));
	}
	stream->distance -= bytes;
	return weight;
}

static void begin(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	thread.random = ((uint64_t)now.tv_nsec << 22 ^ (uintptr_t)&thread) * 0x9e3779b97f4a7c15ULL;
	thread.period = __atomic_load_n(&process_period, __ATOMIC_RELAXED) ?: read_period();
}

static size_t weigh_candidate(size_t size)
{
	size_t stretch = short_stretch(thread.period), weight;

	/* The countdown is a loan from the distance. What the blocks before this one have left of it goes back. */
	thread.all.distance += sampler_countdown + size;
	weight = size < stretch ? advance(&thread.all, size, short_stretch) : size;
	sampler_countdown = thread.all.distance < stretch ? thread.all.distance : stretch - 1;
	thread.all.distance -= sampler_countdown;
	return weight;
}

size_t sampler_weigh(size_t size)
{
	size_t kind = size < LEAST_ROUGH_SIZE ? size : 64 - (size_t)__builtin_clzl(size), weight;

	if (!thread.period)
		begin();
	weight = weigh_candidate(size);
	if (!weight || size >= thread.period)
		return weight;
	return advance(&thread.by_size[kind % SIZE_STREAMS], weight, growth_next_stretch);
}

/* Or else all the children of one parent would pick the same bytes. */
static void begin_anew(void)
{
	thread = (typeof(thread)){};
	sampler_countdown = 0;
}

__attribute__((constructor)) static void prepare_process(void)
{
	__atomic_store_n(&process_period, read_period(), __ATOMIC_RELAXED);
	pthread_atfork(NULL, NULL, begin_anew);
}
