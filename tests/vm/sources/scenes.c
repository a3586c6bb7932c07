// SPDX-License-Identifier: GPL-2.0
/* scenes SECONDS: spends that long in each of the places where stacks are hard to walk. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "work.h"

#define FOR_A_WHILE(rounds)                                                  \
	for (double until = cpu_seconds() + seconds; cpu_seconds() < until;) \
		for (int round = 0; round < (rounds); round++)

void without_rules(void (*function)(void));

static double seconds;
static volatile int sink;
static volatile sig_atomic_t was_handled;

void frameless_leaf(void)
{
	sink++;
}

/* Nearly all of it is prologue and epilogue. */
void brief_caller(void)
{
	volatile char room[200];

	room[sink & 1] = 0;
	frameless_leaf();
	sink += room[0];
}

void scene_calls(void)
{
	FOR_A_WHILE(20000)
	brief_caller();
}

void scene_memcpy(void)
{
	static char from[4096], to[4096];

	FOR_A_WHILE(2000)
	memcpy(to, from, round % 4 ? 8 : sizeof(to));
}

void scene_vdso(void)
{
	struct timespec now;

	FOR_A_WHILE(5000)
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

int comparator(const void *a, const void *b)
{
	spin(100);
	return *(const int *)a - *(const int *)b;
}

void scene_qsort(void)
{
	int numbers[200];

	FOR_A_WHILE(1)
	{
		for (int i = 0; i < 200; i++)
			numbers[i] = i * 7919 % 200;
		qsort(numbers, 200, sizeof(*numbers), comparator);
	}
}

void busy(void)
{
	FOR_A_WHILE(1)
	spin(ROUND);
}

void handler(int number)
{
	busy();
	was_handled = number;
}

void interrupted_leaf(void)
{
	while (!was_handled)
		continue;
}

static inline __attribute__((always_inline)) void be_interrupted(int flags)
{
	was_handled = 0;
	sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 30000 }, NULL);
	interrupted_leaf();
}

void scene_signal(void)
{
	be_interrupted(0);
}

void scene_alternate_stack(void)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	be_interrupted(SA_ONSTACK | SA_SIGINFO);
}

/* On arm64 a frame pointer does not show where the caller's stack pointer was, so the caller needs one too. */
#ifdef __aarch64__
__attribute__((optimize("no-omit-frame-pointer")))
#endif
void scene_mixed(void)
{
	without_rules(busy);
}

/* Its size is not known until it runs, and most of its pages are never touched. */
void scene_large_frame(void)
{
	volatile char room[40000 + sink % 2];

	room[0] = 0;
	busy();
	sink += room[0];
}

void *scene_thread(void *unused)
{
	busy();
	return unused;
}

int run_thread(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, scene_thread, NULL) || pthread_join(thread, NULL);
}

/* It calls nothing of the C library's, so a frame of that right after it has lost its caller. */
int main(int argc, char **argv)
{
	seconds = argument(argc, argv, 1);
	scene_calls();
	scene_memcpy();
	scene_vdso();
	scene_qsort();
	scene_signal();
	scene_alternate_stack();
	scene_mixed();
	scene_large_frame();
	return run_thread();
}
