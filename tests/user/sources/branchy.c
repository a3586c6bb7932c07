// SPDX-License-Identifier: GPL-2.0
/*
 * Every line runs a known number of times. `branchy` stops at a breakpoint before and after 400 rounds, and
 * `branchy ROUNDS` does not stop. With -DLIBRARY, this file is the library that it calls.
 */
#include <stdlib.h>

#define APART __attribute__((noinline))

static volatile int sink;

void tally(int round);

#ifdef LIBRARY
void tally(int round)
{ /* @tally */
	if (round % 5 == 0)
		sink = sink * 3 + sink; /* @fifth */
}
#else
APART void often(void)
{
	sink = sink * 5 + sink;
}

APART void seldom(void)
{
	sink = sink * 7 + sink;
}

static void (*volatile choices[])(void) = { often, often, often, seldom };

APART void step(int is_up)
{ /* @step */
	if (is_up)
		sink = sink * 11 + sink; /* @up */
	else
		sink = sink / 13 - sink; /* @down */
}

APART void work(int rounds)
{ /* @work */
#pragma clang loop unroll(disable)
	for (int round = 0; round < rounds; round++) {
		step(1);	      /* @climb */
		choices[round % 4](); /* @choose */
		if (round % 10 == 0)
			step(0); /* @fall */
		tally(round);
	}
	sink = 0; /* @done */
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : 400;

	if (argc == 1)
		__asm__ volatile("int3");
	work(rounds);
	if (argc == 1)
		__asm__ volatile("int3");
	return 0;
}
#endif
