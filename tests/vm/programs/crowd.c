// SPDX-License-Identifier: GPL-2.0
/*
 * crowd processes|threads|falling|rising COUNT: prints a line when it is ready. For each line of its input it then does
 * a round, and prints another. In a round, its processes or threads spin one after the other; or a child maps pages as
 * code, at falling or rising addresses, and spins a little after each.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

/* About 300,000 instructions. */
#define TURN	    50000
#define STACK_BYTES (256 << 10)

static sem_t *turns, *done;

static void check(bool holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(1);
}

static FRAME void *take_turns(void *turn)
{
	while (!sem_post(done) && !sem_wait(turn))
		spin(TURN);
	return NULL;
}

static void start_process(sem_t *turn)
{
	pid_t child = fork();

	check(child >= 0, "fork");
	if (child)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	take_turns(turn);
	_exit(1);
}

static void start_thread(sem_t *turn)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	check(!pthread_create(&thread, &attributes, take_turns, turn), "pthread_create");
}

static void gather(long count, void (*start)(sem_t *turn))
{
	turns = mmap(NULL, (count + 1) * sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	check(turns != MAP_FAILED, "mmap");
	done = &turns[count];
	sem_init(done, true, 0);

	for (long i = 0; i < count; i++) {
		sem_init(&turns[i], true, 0);
		start(&turns[i]);
		sem_wait(done);
	}
}

static void give_turns(long count)
{
	for (long i = 0; i < count; i++) {
		sem_post(&turns[i]);
		sem_wait(done);
	}
}

static FRAME void map_pages(long count, bool rise)
{
	long page = sysconf(_SC_PAGESIZE);
	char *room = mmap(NULL, count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open("/proc/self/exe", O_RDONLY);

	check(room != MAP_FAILED, "mmap");
	for (long i = 0; i < count; i++) {
		char *place = room + page * (rise ? i : count - 1 - i);

		check(mmap(place, page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) == place, "mmap");
		spin(TURN / 100);
	}
	spin(TURN);
}

static void map_in_a_child(long count, bool rise)
{
	int status;

	if (!fork()) {
		map_pages(count, rise);
		_exit(0);
	}
	check(wait(&status) > 0 && !status, "the child");
}

int main(int argc, char **argv)
{
	long count = (long)argument(argc, argv, 2);

	if (!strcmp(argv[1], "processes"))
		gather(count, start_process);
	else if (!strcmp(argv[1], "threads"))
		gather(count, start_thread);

	while (write(STDOUT_FILENO, "\n", 1) == 1 && getchar() == '\n') {
		if (turns)
			give_turns(count);
		else
			map_in_a_child(count, !strcmp(argv[1], "rising"));
	}
	return 0;
}
