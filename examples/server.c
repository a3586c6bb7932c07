// SPDX-License-Identifier: MIT
/*
 * server SECONDS: a threaded service with three endpoints, and its own load. docs/requests.md profiles it.
 *
 *   /health   is fast
 *   /render   needs much CPU
 *   /report   does little, but waits for a lock that the thread "compactor" holds for long
 *
 * cc -O2 -g -pthread server.c $(pkg-config --cflags --libs kstrobe-sdk) -o server
 */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <kstrobe/sdk.h>

#define FRAME __attribute__((noinline))
#define MS    1000000L

struct endpoint {
	const char *name, *thread;
	void (*handle)(void);
	long pause_ns; /* between two requests */
	long served;
	pthread_t worker;
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_stopping;
static atomic_long last_id;
static int customer_key;

static long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static FRAME void compute(long ns)
{
	for (long end = cpu_ns() + ns; cpu_ns() < end;)
		for (volatile int i = 0; i < 20000; i++)
			continue;
}

static FRAME void pause_for(long ns)
{
	nanosleep(&(struct timespec){ ns / (1000 * MS), ns % (1000 * MS) }, NULL);
}

static FRAME void health(void)
{
	compute(MS / 20);
}

static FRAME void render(void)
{
	kstrobe_span_begin("layout", 0);
	compute(15 * MS);
	kstrobe_span_end();

	kstrobe_span_begin("paint", 0);
	compute(5 * MS);
	kstrobe_span_end();
}

static FRAME void report(void)
{
	pthread_mutex_lock(&table_lock);
	compute(MS / 10);
	pthread_mutex_unlock(&table_lock);
}

static FRAME void compact_table(void)
{
	pthread_mutex_lock(&table_lock);
	pause_for(120 * MS);
	pthread_mutex_unlock(&table_lock);
}

static void *run_compactor(void *unused)
{
	pthread_setname_np(pthread_self(), "compactor");
	while (!is_stopping) {
		compact_table();
		pause_for(15 * MS);
	}
	return unused;
}

static void *run_worker(void *data)
{
	struct endpoint *endpoint = data;

	pthread_setname_np(pthread_self(), endpoint->thread);
	while (!is_stopping) {
		long id = ++last_id;

		kstrobe_span_begin(endpoint->name, id);
		kstrobe_set_number(customer_key, id % 3);
		endpoint->handle();
		kstrobe_unset_all();
		kstrobe_span_end();

		endpoint->served++;
		pause_for(endpoint->pause_ns);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct endpoint endpoints[] = {
		{ .name = "/health", .thread = "worker-1", .handle = health, .pause_ns = 10 * MS },
		{ .name = "/render", .thread = "worker-2", .handle = render, .pause_ns = 30 * MS },
		{ .name = "/report", .thread = "worker-3", .handle = report, .pause_ns = 30 * MS },
	};
	struct endpoint *end = endpoints + sizeof(endpoints) / sizeof(*endpoints);
	double seconds = argc == 2 ? strtod(argv[1], NULL) : 0;
	pthread_t compactor;

	if (!(seconds > 0 && seconds < 1e6)) {
		fputs("usage: server SECONDS\n", stderr);
		return 2;
	}

	customer_key = kstrobe_key("customer");
	if (pthread_create(&compactor, NULL, run_compactor, NULL))
		return 1;
	for (struct endpoint *endpoint = endpoints; endpoint < end; endpoint++)
		if (pthread_create(&endpoint->worker, NULL, run_worker, endpoint))
			exit(1);

	pause_for((long)(seconds * 1000 * MS));
	is_stopping = 1;
	for (struct endpoint *endpoint = endpoints; endpoint < end; endpoint++) {
		pthread_join(endpoint->worker, NULL);
		printf("%s %ld\n", endpoint->name, endpoint->served);
	}
	return pthread_join(compactor, NULL);
}
