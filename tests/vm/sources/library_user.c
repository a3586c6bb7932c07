// SPDX-License-Identifier: GPL-2.0
/* library_user OWN SHARED: spends those seconds of CPU time by itself and in its library, and prints the latter in ns.
 */
#include "work.h"

double library_work(double seconds);

static FRAME void own_work(double seconds)
{
	for (double until = cpu_seconds() + seconds; cpu_seconds() < until;)
		spin(ROUND);
}

int main(int argc, char **argv)
{
	own_work(argument(argc, argv, 1));
	printf("%.0f\n", library_work(argument(argc, argv, 2)) * 1e9);
	return 0;
}
