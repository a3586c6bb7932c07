// SPDX-License-Identifier: GPL-2.0
/*
 * hot SECONDS [PROGRAM ARGUMENT...]: spins in main -> mid -> HOT, a name that the build chooses. With a program it
 * forks first; both spin, and the child then becomes that program.
 */
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

void HOT(double seconds)
{
	for (double until = cpu_seconds() + seconds; cpu_seconds() < until;)
		spin(ROUND / 2);
}

void mid(double seconds)
{
	HOT(seconds);
}

int main(int argc, char **argv)
{
	pid_t child = argc > 2 ? fork() : -1;

	mid(argument(argc, argv, 1));
	if (!child)
		return execv(argv[2], argv + 2);
	wait(NULL);
	return 0;
}
