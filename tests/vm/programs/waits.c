// SPDX-License-Identifier: GPL-2.0
/*
 * waits SECONDS SCENE...: runs a thread for each scene, which has its name. Each prints that name, its id, its rounds,
 * and its nanoseconds of life, in a run queue and on a CPU.
 */
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

#define MAX_SCENES 8
#define MAP_BYTES  (16 << 20)

static double seconds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		exit(1);
}

static FRAME void nap(double length)
{
	usleep((useconds_t)(length * 1e6));
}

static FRAME void long_sleeps(long round)
{
	(void)round;
	nap(seconds / 3);
	spin(10 * ROUND);
}

static FRAME void short_sleeps(long round)
{
	(void)round;
	nap(0.0003);
}

/* An emulated CPU takes its timers late when it leaves idle, which loses some 0.3 ms of samples in each round. */
static FRAME void migrating(long round)
{
	move_to((int)(round % 2));
	nap(0.03);
	spin(ROUND);
}

/* Two of these share a CPU. */
static FRAME void crowded(long round)
{
	if (!round)
		move_to(0);
	spin(ROUND);
}

static FRAME void let_go(void)
{
	pthread_mutex_unlock(&lock);
}

static FRAME void holder(long round)
{
	(void)round;
	pthread_mutex_lock(&lock);
	nap(0.1);
	let_go();
	nap(0.01);
}

static FRAME void locker(long round)
{
	(void)round;
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	nap(0.002);
}

/* The kernel holds mmap_lock while it fills these pages. */
static FRAME void mapper(long round)
{
	(void)round;
	munmap(mmap(NULL, MAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
	       MAP_BYTES);
}

static FRAME void protector(long round)
{
	static char page[1 << 16] __attribute__((aligned(1 << 16)));

	mprotect(page, sizeof(page), round % 2 ? PROT_READ : PROT_READ | PROT_WRITE);
	nap(0.001);
}

static const struct scene {
	const char *name;
	void (*play)(long round);
} scenes[] = {
	{ "long", long_sleeps }, { "short", short_sleeps }, { "migrating", migrating }, { "crowded", crowded },
	{ "holder", holder },	 { "locker", locker },	    { "mapper", mapper },	{ "protector", protector },
};

static struct player {
	const struct scene *scene;
	pthread_t thread;
	double born;
} players[MAX_SCENES];

static void *play(void *data)
{
	const struct player *player = data;
	char line[100] = "", *queued;
	FILE *schedstat;
	long round = 0;

	pthread_setname_np(pthread_self(), player->scene->name);
	while (seconds_on(CLOCK_MONOTONIC) < player->born + seconds)
		player->scene->play(round++);

	schedstat = fopen("/proc/thread-self/schedstat", "r");
	if (!schedstat || !fgets(line, sizeof(line), schedstat))
		exit(1);
	fclose(schedstat);
	strtol(line, &queued, 10);
	printf("%s %d %ld %.0f %ld %.0f\n", player->scene->name, gettid(), round,
	       (seconds_on(CLOCK_MONOTONIC) - player->born) * 1e9, strtol(queued, NULL, 10),
	       seconds_on(CLOCK_THREAD_CPUTIME_ID) * 1e9);
	return NULL;
}

int main(int argc, char **argv)
{
	int count = argc - 2 < MAX_SCENES ? argc - 2 : MAX_SCENES;

	seconds = argument(argc, argv, 1);
	for (int i = 0; i < count; i++) {
		for (size_t j = 0; j < sizeof(scenes) / sizeof(*scenes); j++)
			if (!strcmp(scenes[j].name, argv[i + 2]))
				players[i].scene = &scenes[j];
		players[i].born = seconds_on(CLOCK_MONOTONIC);
		if (!players[i].scene || pthread_create(&players[i].thread, NULL, play, &players[i]))
			return 2;
	}
	for (int i = 0; i < count; i++)
		pthread_join(players[i].thread, NULL);
	return 0;
}
