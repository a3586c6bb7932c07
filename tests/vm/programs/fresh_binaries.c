// SPDX-License-Identifier: GPL-2.0
/*
 * fresh_binaries COUNT FOLDER [MILLISECONDS]: that many times, writes a copy of itself with new content, runs it and
 * deletes it. Each copy spins in brief_work() for that long.
 */
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static FRAME void brief_work(double seconds)
{
	for (double until = cpu_seconds() + seconds; cpu_seconds() < until;)
		spin(ROUND / 4);
}

static int write_copy(const char *path, int original)
{
	int copy = open(path, O_WRONLY | O_CREAT | O_EXCL, 0755);
	off_t from = 0;

	if (copy < 0 || sendfile(copy, original, &from, INT_MAX) <= 0)
		return -1;
	dprintf(copy, "%.9f", seconds_on(CLOCK_MONOTONIC));
	return close(copy);
}

int main(int argc, char **argv)
{
	long count = (long)argument(argc, argv, 1);
	int original = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	char path[PATH_MAX];
	char *command[] = { path, "0", argv[argc > 2 ? 2 : 0], argc > 3 ? argv[3] : NULL, NULL };
	int status;
	pid_t pid;

	if (!count && argc > 3)
		brief_work(argument(argc, argv, 3) / 1000);
	while (count--) {
		snprintf(path, sizeof(path), "%s/fresh%ld", command[2], count);
		if (write_copy(path, original) || posix_spawn(&pid, path, NULL, NULL, command, environ) ||
		    waitpid(pid, &status, 0) < 0 || status || unlink(path))
			return 1;
	}
	return 0;
}
