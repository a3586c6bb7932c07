// SPDX-License-Identifier: GPL-2.0
/* A library whose time goes to a function that stripping leaves without a name. */
#include "work.h"

static FRAME void squeeze(double until)
{
	while (cpu_seconds() < until)
		spin(ROUND);
}

/* Spends about @seconds of CPU time, and returns how much. */
double library_work(double seconds)
{
	double start = cpu_seconds();

	squeeze(start + seconds);
	return cpu_seconds() - start;
}
