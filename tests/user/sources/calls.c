// SPDX-License-Identifier: GPL-2.0
/* Calls that go through stubs, and a loop on the vDSO. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void chosen(void)
{
}

static void (*resolve(void))(void)
{
	return chosen;
}

void indirect(void) __attribute__((ifunc("resolve")));

/* A function whose address is taken too has a stub of another kind. */
void *volatile address;

__attribute__((noinline)) void stubs(const char *text)
{
	address = getppid;
	getpid();
	getppid();
	indirect();
	address = strchr(text, 'x');
	address = NULL;
}

int main(int argc, char **argv)
{
	clock_t start = clock();
	struct timespec now;

	while (clock() - start < CLOCKS_PER_SEC / 2)
		for (int i = 0; i < 20000; i++)
			if (argc > 1)
				clock_gettime(CLOCK_MONOTONIC, &now);
			else
				address = strchr(argv[0], argv[0][0]);
	stubs(argv[0]);
	return 0;
}
