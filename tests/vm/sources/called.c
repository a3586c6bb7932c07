// SPDX-License-Identifier: GPL-2.0
/*
 * called count N: N calls of counted(), a quarter of them from rarely() and the rest from often(), in two threads.
 * called delays N: in each of two threads, N pauses of 1 ms and of 10 ms, and N descents of three levels of 1 ms.
 *   It prints how long each pause and descent took, as it saw that from outside.
 * called system N: N times getppid().
 * called forever: counts and naps until there is a file named stop.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long rounds;
static volatile long sink;

void counted(long value)
{
	sink = value;
}

void *often(void *unused)
{
	for (long i = 0; i < rounds / 4 * 3; i++)
		counted(i);
	return unused;
}

void *rarely(void *unused)
{
	for (long i = 0; i < rounds / 4; i++)
		counted(i);
	return unused;
}

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

void pause_for(long milliseconds)
{
	usleep(milliseconds * 1000);
}

void briefly(void)
{
	long start = now_ns();

	pause_for(1);
	printf("briefly %ld\n", now_ns() - start);
}

void at_length(void)
{
	long start = now_ns();

	pause_for(10);
	printf("at_length %ld\n", now_ns() - start);
}

// NOLINTNEXTLINE(misc-no-recursion)
void descend(int levels)
{
	usleep(1000);
	if (levels > 1)
		descend(levels - 1);
	sink = levels;
}

void *delay(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		long start;

		briefly();
		at_length();
		start = now_ns();
		descend(3);
		printf("delay %ld\n", now_ns() - start);
	}
	return unused;
}

static void run_both(void *(*one)(void *), void *(*other)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, other, NULL);
	one(NULL);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	if (!strcmp(argv[1], "count"))
		run_both(often, rarely);
	if (!strcmp(argv[1], "delays"))
		run_both(delay, delay);
	for (long i = 0; !strcmp(argv[1], "system") && i < rounds; i++)
		getppid();
	while (!strcmp(argv[1], "forever") && access("stop", F_OK)) {
		counted(0);
		pause_for(5);
	}
	return 0;
}
