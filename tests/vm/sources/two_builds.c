// SPDX-License-Identifier: GPL-2.0
/* Takes turns in four functions, by the clock. The one that parses takes PARSE_MS of each turn. */
#include "work.h"

#define PART(name, ms)                                       \
	static FRAME void name(void)                         \
	{                                                    \
		double until = cpu_seconds() + (ms) / 1000.; \
		while (cpu_seconds() < until)                \
			spin(ROUND);                         \
	}

PART(parse, PARSE_MS)
PART(render, 25)
PART(pack, 25)
PART(answer, 25)

int main(void)
{
	for (int i = 0; i < 20; i++) {
		parse();
		render();
		pack();
		answer();
	}
	return 0;
}
