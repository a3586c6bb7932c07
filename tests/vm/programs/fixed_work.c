// SPDX-License-Identifier: GPL-2.0
/* fixed_work MILLIONS: runs about that many million instructions 31 frames deep, and prints the nanoseconds it took. */
#include "work.h"

/* With the leaf, main() and its caller. */
#define DESCENTS 28
/* Of one round of spin(). */
#define INSTRUCTIONS 6

static FRAME void leaf(long rounds)
{
	spin(rounds);
}

static FRAME void descend(int depth, long rounds)
{
	if (depth > 1)
		descend(depth - 1, rounds);
	else
		leaf(rounds);
}

int main(int argc, char **argv)
{
	long rounds = (long)(argument(argc, argv, 1) * 1e6 / INSTRUCTIONS);
	double start = seconds_on(CLOCK_MONOTONIC);

	descend(DESCENTS, rounds);
	printf("%.0f\n", (seconds_on(CLOCK_MONOTONIC) - start) * 1e9);
	return 0;
}
