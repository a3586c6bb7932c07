// SPDX-License-Identifier: GPL-2.0
/* periodic HZ SECONDS: spends the first tenth of every period in f() and the rest in g(), locked to the clock. */
#include "work.h"

#define PHASE(name)                                         \
	static FRAME void name(double until)                \
	{                                                   \
		while (seconds_on(CLOCK_MONOTONIC) < until) \
			spin(ROUND / 2000);                 \
	}

PHASE(f)
PHASE(g)

int main(int argc, char **argv)
{
	double hz = argument(argc, argv, 1), start = seconds_on(CLOCK_MONOTONIC);
	int periods = (int)(hz * argument(argc, argv, 2));

	for (int i = 0; i < periods; i++) {
		f(start + (i + 0.1) / hz);
		g(start + (i + 1.0) / hz);
	}
	return 0;
}
