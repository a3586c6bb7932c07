// SPDX-License-Identifier: GPL-2.0
/* cpu_time PID: prints the nanoseconds of CPU time that a process has used, threads that have ended included. */
#include "work.h"

int main(int argc, char **argv)
{
	clockid_t clock;

	if (clock_getcpuclockid((pid_t)argument(argc, argv, 1), &clock))
		return 1;
	printf("%.0f\n", seconds_on(clock) * 1e9);
	return 0;
}
