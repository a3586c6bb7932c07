// SPDX-License-Identifier: GPL-2.0
/* ping_pong ROUNDS: the processes "ping" and "pong" pass a byte back and forth over pipes. */
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static FRAME int play(const char *name, int from, int to, long rounds)
{
	char byte;

	prctl(PR_SET_NAME, name);
	while (rounds--)
		if (read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1)
			return 1;
	return 0;
}

int main(int argc, char **argv)
{
	long rounds = (long)argument(argc, argv, 1);
	int there[2], back[2], status;

	if (pipe(there) || pipe(back) || write(back[1], "", 1) != 1)
		return 1;
	if (!fork())
		return play("pong", there[0], back[1], rounds);
	return play("ping", back[0], there[1], rounds) || wait(&status) < 0 || status;
}
