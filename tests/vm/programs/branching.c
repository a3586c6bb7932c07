// SPDX-License-Identifier: GPL-2.0
/*
 * branching SECONDS: keeps moving among 2^20 stacks of left() and right(), and prints its CPU time. A stack with an
 * odd number of right() ends in odd() and any other in even(), so one that was mixed with another can be told.
 */
#include "work.h"

#define LEVELS 20

static FRAME void left(unsigned int path, int levels);
static FRAME void right(unsigned int path, int levels);

static FRAME void odd(void)
{
	spin(ROUND / 100);
}

static FRAME void even(void)
{
	spin(ROUND / 100 + 1);
}

static inline __attribute__((always_inline)) void step(unsigned int path, int levels)
{
	if (!levels)
		(__builtin_parity(path) ? odd : even)();
	else
		(path >> (levels - 1) & 1 ? right : left)(path, levels - 1);
}

static FRAME void left(unsigned int path, int levels)
{
	step(path, levels);
}

static FRAME void right(unsigned int path, int levels)
{
	step(path, levels);
}

int main(int argc, char **argv)
{
	double seconds = argument(argc, argv, 1);

	for (unsigned int path = 0; cpu_seconds() < seconds;)
		for (int i = 0; i < 100; i++)
			step(path++ % (1U << LEVELS), LEVELS);
	print_cpu_time();
	return 0;
}
