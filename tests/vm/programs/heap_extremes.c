// SPDX-License-Identifier: GPL-2.0
/* An allocation that must fail, two threads that leak 100,000 blocks each, and a million large blocks in a row. */
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

static void *volatile last;

static APART void refuse(void)
{
	volatile size_t too_much = SIZE_MAX;

	last = malloc(too_much);
	if (last)
		abort();
}

static APART void *leak(void *nothing)
{
	for (int i = 0; i < 100000; i++)
		last = malloc(400);
	return nothing;
}

/* With no system call for a block. */
static APART void storm(void)
{
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	mallopt(M_TRIM_THRESHOLD, 4 << 20);
	for (int i = 0; i < 1000000; i++) {
		last = malloc(1 << 20);
		free(last);
	}
}

int main(void)
{
	pthread_t threads[2];

	refuse();
	for (int i = 0; i < 2; i++)
		if (pthread_create(&threads[i], NULL, leak, NULL))
			abort();
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	storm();
	return 0;
}
