// SPDX-License-Identifier: GPL-2.0
/*
 * Functions that end in every way, for -O2. It uses no header of C++'s, which the arm64 root lacks.
 *
 * thrown ways N: in each of two threads, calls each with the numbers below N. It prints how often
 *   each returned and the sum of the results, and how many destructors ran.
 * thrown delays N: in each of two threads, N times pauses of 1 ms and 10 ms, and descents of 1 ms a level.
 *   It prints how long those took, as it saw that from outside.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define APART extern "C" __attribute__((noinline))
#else
#define APART extern "C" __attribute__((noipa))
#endif

static long rounds, destroyed;
static volatile long sink;

struct Guard {
	~Guard()
	{
		__atomic_fetch_add(&destroyed, 1, __ATOMIC_RELAXED);
	}
};

APART long parse(long number)
{
	Guard guard;

	if (number % 3 == 0)
		throw number;
	return 2 * number;
}

APART long guarded(long number)
{
	try {
		return parse(number) + 1;
	} catch (long) {
		return 7;
	}
}

APART long relay(long number)
{
	return parse(number + 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
APART long nest(long number)
{
	Guard guard;

	return number % 5 ? nest(number - 1) + 1 : parse(number);
}

APART long pick(long number)
{
	switch (number & 7) {
	case 0:
		return sink + 3;
	case 1:
		return sink * number;
	case 2:
		return sink ^ number;
	case 3:
		return relay(number);
	case 4:
		return (sink + number) / 3;
	case 5:
		return number << sink;
	default:
		return 1;
	}
}

APART long measure(long number)
{
	static const char *volatile text = "seventeen letters";

	return strlen(text + number % 8);
}

static long (*volatile pointer)(long) = guarded;

APART long dispatch(long number)
{
	return number % 2 ? 5 : pointer(number);
}

APART void nothing()
{
	__asm__ volatile("");
}

static int compare(const void *left, const void *right)
{
	return parse(*(const long *)left) < parse(*(const long *)right);
}

/* The exception passes through a function of C's. */
APART long sorted(long number)
{
	long pair[] = { number, number };

	qsort(pair, 2, sizeof(*pair), compare);
	return pair[0];
}

static struct way {
	const char *name;
	long (*function)(long);
	long returns, sum;
} ways[] = { { "guarded", guarded }, { "relay", relay },   { "nest", nest },	    { "pick", pick },
	     { "measure", measure }, { "sorted", sorted }, { "dispatch", dispatch } };

APART void *try_ways(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		for (way &way : ways) {
			try {
				__atomic_fetch_add(&way.sum, way.function(i), __ATOMIC_RELAXED);
				__atomic_fetch_add(&way.returns, 1, __ATOMIC_RELAXED);
			} catch (long) {
			}
		}
		nothing();
	}
	return unused;
}

struct Watch {
	const char *name;
	timespec start;

	explicit Watch(const char *name) : name(name), start()
	{
		clock_gettime(CLOCK_MONOTONIC, &start);
	}

	~Watch()
	{
		timespec end;

		clock_gettime(CLOCK_MONOTONIC, &end);
		printf("%s took %ld\n", name, (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec);
	}
};

APART int nap(long milliseconds)
{
	return usleep(milliseconds * 1000);
}

APART void wait_for(long milliseconds, bool fails)
{
	Guard guard;

	nap(milliseconds);
	if (fails)
		throw milliseconds;
}

APART void briefly()
{
	/* What this leaves behind must not lengthen the next. */
	try {
		wait_for(10, true);
	} catch (long) {
		Watch watch("briefly wait_for");

		wait_for(1, false);
	}
}

APART void at_length()
{
	Watch watch("at_length wait_for");

	wait_for(10, false);
}

/* The innermost two levels never return. */
// NOLINTNEXTLINE(misc-no-recursion)
APART void descend(int levels)
{
	usleep(1000);
	if (levels == 1)
		throw 0L;
	try {
		descend(levels - 1);
	} catch (long) {
		if (levels == 2)
			throw;
	}
	sink = 0;
}

APART void *delay(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		briefly();
		at_length();

		Watch watch("descend");

		descend(4);
	}
	return unused;
}

int main(int, char **argv)
{
	void *(*work)(void *) = strcmp(argv[1], "ways") ? delay : try_ways;
	pthread_t thread;

	rounds = strtol(argv[2], NULL, 10);
	pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	pthread_join(thread, NULL);
	for (way &way : ways)
		printf("%s %ld %ld\n", way.name, way.returns, way.sum);
	printf("destroyed %ld 0\n", destroyed);
	return 0;
}
