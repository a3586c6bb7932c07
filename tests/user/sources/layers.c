// SPDX-License-Identifier: GPL-2.0
/* main() -> mid() -> hot(), in which outer() and inner() are inlined. Tests find lines by their comments. */
#include <stdlib.h>
#include <time.h>

#ifndef HOT
#define HOT hot
#endif

static volatile unsigned long sum;

static inline __attribute__((always_inline)) void inner(void) /* @start_inner */
{
	for (long i = 0; i < 1000000; i++) /* @loop */
		sum = sum * 3 + i;	   /* @body */
}

static inline __attribute__((always_inline)) void outer(void) /* @start_outer */
{
	inner(); /* @outer */
	sum++;
}

__attribute__((noinline)) void exported(void)
{
	sum--;
}

static __attribute__((noinline)) void HOT(void) /* @start_hot */
{
	volatile int framed = 1;

	outer(); /* @hot */
	sum += framed;
}

static __attribute__((noinline)) void mid(void) /* @start_mid */
{
	HOT(); /* @mid */
	exported();
}

int main(int argc, char **argv) /* @start_main */
{
	long milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
	clock_t start = clock();

	while (clock() - start < milliseconds * (CLOCKS_PER_SEC / 1000))
		mid(); /* @main */
	return 0;
}
