// SPDX-License-Identifier: GPL-2.0
/* shares SECONDS: spends 60%, 30% and 10% of that much CPU time in three functions, and prints the total. */
#include "work.h"

#define CYCLE_SECONDS 0.1

/* By the clock, since equal loops need not be equally fast under emulation. */
#define SHARE(name)                           \
	static FRAME void name(double until)  \
	{                                     \
		while (cpu_seconds() < until) \
			spin(ROUND);          \
	}

SHARE(sixty)
SHARE(thirty)
SHARE(ten)

int main(int argc, char **argv)
{
	int cycles = (int)(argument(argc, argv, 1) / CYCLE_SECONDS + 0.5);
	double start = cpu_seconds();

	for (int i = 0; i < cycles; i++) {
		sixty(start + (i + 0.6) * CYCLE_SECONDS);
		thirty(start + (i + 0.9) * CYCLE_SECONDS);
		ten(start + (i + 1.0) * CYCLE_SECONDS);
	}
	print_cpu_time();
	return 0;
}
