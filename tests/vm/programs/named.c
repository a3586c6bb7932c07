// SPDX-License-Identifier: GPL-2.0
/* named SECONDS NAME...: spins for that long in a thread of each name, one after another. */
#include <pthread.h>
#include <sys/prctl.h>

#include "work.h"

static double seconds;

static void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	while (cpu_seconds() < seconds)
		spin(ROUND);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	seconds = argument(argc, argv, 1);
	for (int i = 2; i < argc; i++)
		if (pthread_create(&thread, NULL, work, argv[i]) || pthread_join(thread, NULL))
			return 1;
	return 0;
}
