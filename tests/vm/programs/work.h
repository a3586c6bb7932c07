/* SPDX-License-Identifier: GPL-2.0 */
/* What the workloads share. Time goes to the function that calls spin(). */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FRAME __attribute__((noinline))

/* About as long as a system call under emulation, times a thousand. */
#define ROUND 200000

/* Even an inlined function would be a frame. */
#define spin(count)                                                  \
	do {                                                         \
		const long to_spin = (count);                        \
		for (volatile long spun = 0; spun < to_spin; spun++) \
			continue;                                    \
	} while (0)

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Since this thread first asked, because under emulation a program's start can take all of a short run. */
static inline double cpu_seconds(void)
{
	static __thread double origin;
	double now = seconds_on(CLOCK_THREAD_CPUTIME_ID);

	origin = origin > 0 && origin <= now ? origin : now;
	return now - origin;
}

static inline double argument(int argc, char **argv, int index)
{
	if (index < argc)
		return strtod(argv[index], NULL);
	fprintf(stderr, "%s: too few arguments\n", argv[0]);
	exit(2);
}

/* In nanoseconds, for tests to compare weights with. */
static inline void print_cpu_time(void)
{
	printf("%.0f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID) * 1e9);
}
