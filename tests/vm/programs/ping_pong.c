// SPDX-License-Identifier: GPL-2.0
/*
 * ping_pong ROUNDS [DEPTH]: the processes "ping" and "pong" pass a byte back and forth over pipes. With DEPTH, they do
 * it below that many frames, and print the nanoseconds, the switches and their pids.
 */
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static FRAME int play(const char *name, int from, int to, long rounds, int depth)
{
	char byte;

	if (depth > 1)
		return play(name, from, to, rounds, depth - 1);
	prctl(PR_SET_NAME, name);
	while (rounds--)
		if (read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1)
			return 1;
	return 0;
}

static long switches_of(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

int main(int argc, char **argv)
{
	long rounds = (long)argument(argc, argv, 1), switches = -switches_of(RUSAGE_SELF);
	int there[2], back[2], status, depth = argc > 2 ? (int)argument(argc, argv, 2) : 0;
	double start = seconds_on(CLOCK_MONOTONIC);
	pid_t pong;

	if (pipe(there) || pipe(back) || write(back[1], "", 1) != 1)
		return 1;
	pong = fork();
	if (!pong)
		return play("pong", there[0], back[1], rounds, depth);
	if (play("ping", back[0], there[1], rounds, depth) || wait(&status) < 0 || status)
		return 1;

	switches += switches_of(RUSAGE_SELF) + switches_of(RUSAGE_CHILDREN);
	if (depth)
		printf("%.0f %ld %d %d\n", (seconds_on(CLOCK_MONOTONIC) - start) * 1e9, switches, getpid(), pong);
	return 0;
}
