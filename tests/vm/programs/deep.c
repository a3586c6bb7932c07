// SPDX-License-Identifier: GPL-2.0
/* deep DEPTH SECONDS [thread]: spins in leaf() under DEPTH frames of descend(), and prints its CPU time. */
#include <pthread.h>

#include "work.h"

static double seconds;

static FRAME void leaf(void)
{
	while (cpu_seconds() < seconds)
		spin(ROUND);
}

static FRAME void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
}

static void *thread_main(void *depth)
{
	descend(*(long *)depth);
	return NULL;
}

int main(int argc, char **argv)
{
	long depth = (long)argument(argc, argv, 1);
	pthread_t thread;

	seconds = argument(argc, argv, 2);
	if (argc < 4)
		descend(depth);
	else if (pthread_create(&thread, NULL, thread_main, &depth) || pthread_join(thread, NULL))
		return 1;
	print_cpu_time();
	return 0;
}
