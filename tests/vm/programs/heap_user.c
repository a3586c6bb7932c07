// SPDX-License-Identifier: GPL-2.0
/*
 * heap_user ROUNDS [PAUSE_MS]: a heap whose truth is known. Each function allocates in a way of its own, and it
 * prints "FUNCTION BYTES OBJECTS BYTES OBJECTS", in use and allocated. With a pause, it prints "round" after each.
 * With a pause of -1, it stops itself after the first.
 */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (1L << 20)

enum {
	KEEP,
	LEAK,
	CHURN,
	GROW,
	ALIGN,
	LARGE,
	CROSS,
	WAYS
};

static const char *const names[WAYS] = { "keep", "leak", "churn", "grow", "align", "large", "cross" };
static struct {
	long bytes, objects;
} allocated[WAYS], freed[WAYS];
static void *volatile last;

static void *count(int way, void *block, long size)
{
	if (!block)
		abort();
	allocated[way].bytes += size;
	allocated[way].objects++;
	return last = block;
}

static void count_freed(int way, long size)
{
	freed[way].bytes += size;
	freed[way].objects++;
}

static __attribute__((noinline)) void keep(void)
{
	for (long bytes = 0; bytes < 48 * MIB; bytes += 4096)
		count(KEEP, malloc(4096), 4096);
}

static __attribute__((noinline)) void leak(void)
{
	for (long bytes = 0; bytes < 8 * MIB; bytes += 2048)
		count(LEAK, calloc(16, 128), 2048);
}

static __attribute__((noinline)) void churn(void)
{
	for (long bytes = 0; bytes < 16 * MIB; bytes += 256) {
		free(count(CHURN, malloc(256), 256));
		count_freed(CHURN, 256);
	}
}

static __attribute__((noinline)) void grow(void)
{
	for (long bytes = 0; bytes < 16 * MIB; bytes += 2 * 8192L) {
		void *block = count(GROW, malloc(8192), 8192);

		free(count(GROW, realloc(block, 8192), 8192));
		count_freed(GROW, 8192);
		count_freed(GROW, 8192);
	}
}

static __attribute__((noinline)) void align(void)
{
	for (long bytes = 0; bytes < 16 * MIB; bytes += 4 * 16384L) {
		void *blocks[4] = { memalign(64, 16384), aligned_alloc(256, 16384), valloc(16384) };

		if (posix_memalign(&blocks[3], 1024, 16384) || (uintptr_t)blocks[3] % 1024 ||
		    (uintptr_t)blocks[1] % 256)
			abort();
		for (int i = 0; i < 4; i++) {
			free(count(ALIGN, blocks[i], 16384));
			count_freed(ALIGN, 16384);
		}
	}
}

static __attribute__((noinline)) void large(void)
{
	count(LARGE, malloc(4 * MIB), 4 * MIB);
}

/* Another thread frees these. */
static __attribute__((noinline)) void *cross(void *blocks)
{
	for (int i = 0; i < 256; i++)
		((void **)blocks)[i] = count(CROSS, malloc(65536), 65536);
	return NULL;
}

static void cross_threads(void)
{
	void *blocks[256];
	pthread_t thread;

	if (pthread_create(&thread, NULL, cross, blocks) || pthread_join(thread, NULL))
		abort();
	for (int i = 0; i < 256; i++) {
		free(blocks[i]);
		count_freed(CROSS, 65536);
	}
}

/* What fails counts for nothing, and a child's frees are not its parent's. */
static void try_edges(void)
{
	volatile size_t too_much = SIZE_MAX / 2 + 5;
	int status;

	errno = 0;
	if ((last = malloc(too_much)) || errno != ENOMEM || (last = calloc(too_much, 4)))
		abort();
	large();
	if (!fork()) {
		free(last);
		_exit(0);
	}
	if (wait(&status) < 0 || status)
		abort();
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1, pause_ms = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	try_edges();
	keep();
	for (long round = 0; round < rounds; round++) {
		leak();
		churn();
		grow();
		align();
		large();
		cross_threads();
		if (pause_ms && write(STDOUT_FILENO, "round\n", strlen("round\n")) < 0)
			abort();
		if (pause_ms > 0)
			usleep(pause_ms * 1000);
		else if (pause_ms && !round)
			raise(SIGSTOP);
	}

	for (int way = 0; way < WAYS; way++)
		printf("%s %ld %ld %ld %ld\n", names[way], allocated[way].bytes - freed[way].bytes,
		       allocated[way].objects - freed[way].objects, allocated[way].bytes, allocated[way].objects);
	return 0;
}
