// SPDX-License-Identifier: GPL-2.0
/* churn fork|thread SECONDS: starts and ends processes or threads as fast as it can. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static void *do_nothing(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	double until = seconds_on(CLOCK_MONOTONIC) + argument(argc, argv, 2);
	pthread_t thread;

	while (seconds_on(CLOCK_MONOTONIC) < until) {
		if (!strcmp(argv[1], "thread")) {
			if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
				return 1;
		} else if (!fork()) {
			_exit(0);
		} else if (wait(NULL) < 0) {
			return 1;
		}
	}
	return 0;
}
