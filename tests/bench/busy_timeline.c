// SPDX-License-Identifier: GPL-2.0
/*
 * busy_timeline EVENTS: writes a recording with at least that many events to stdout, always the same. It is made up in
 * the shape of `record --profiler requests --profiler wall --csw task-clock`, with no quiet track and no quiet time.
 */
#include <stdio.h>

#include "lib/batch.h"

#define THREADS		 32
#define CPUS		 8
#define STACKS		 20000
#define FUNCTIONS	 2000
#define RUNS_IN_REQUEST	 4
#define EVENTS_IN_BATCH	 100000
#define MEAN_PIECE_NS	 400000
#define START_UNIX_NS	 1700000000000000000
#define FIRST_TID	 1000
#define MAX_EXTRA_LABELS 3

struct maker {
	GRand *dice;
	Profile *batch;
	struct series *wall, *counts, *requests, *spans;
	guint32 stacks[STACKS];
	gint64 now_ns[THREADS], last_id;
	guint64 events;
};

struct request {
	gint64 thread, id, latency_ns;
	const char *endpoint;
};

static struct label text(Profile *batch, const char *key, const char *value)
{
	return (struct label){ profile_add_string(batch, key), profile_add_string(batch, value), 0 };
}

static struct label number(Profile *batch, const char *key, gint64 value)
{
	return (struct label){ profile_add_string(batch, key), LABEL_IS_NUMBER, value };
}

/* Each goes on from an earlier one, which makes them about 20 frames deep. */
static void add_stacks(struct maker *maker)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);

	for (int i = 0; i < STACKS; i++) {
		g_autofree char *name = g_strdup_printf("function_%d", g_rand_int_range(dice, 0, FUNCTIONS));
		struct location location = { .line = profile_add_named_line(maker->batch, name) };
		guint32 caller = i ? maker->stacks[g_rand_int_range(dice, i * 2 / 5, i)] : 0;

		maker->stacks[i] =
			profile_add_stack(maker->batch, caller, profile_add_location(maker->batch, location));
	}
}

/* @extra ends at a label of zeros. */
static void add(struct maker *maker, struct series *series, const struct request *request, struct entry entry,
		const struct label extra[MAX_EXTRA_LABELS])
{
	Profile *batch = maker->batch;
	struct label labels[7 + MAX_EXTRA_LABELS] = {
		text(batch, LABEL_THREAD, "worker"),
		text(batch, LABEL_EXECUTABLE, "/usr/bin/server"),
		text(batch, LABEL_ENDPOINT, request->endpoint),
		number(batch, LABEL_PID, FIRST_TID),
		number(batch, LABEL_TID, FIRST_TID + request->thread),
		number(batch, LABEL_REQUEST_ID, request->id),
		number(batch, LABEL_LATENCY, request->latency_ns),
	};
	gsize count = G_N_ELEMENTS(labels) - MAX_EXTRA_LABELS;

	for (int i = 0; i < MAX_EXTRA_LABELS && extra[i].key; i++)
		labels[count++] = extra[i];
	entry.label_set = profile_add_label_set(batch, labels, count);
	entry.stack = series == maker->wall ? maker->stacks[g_rand_int_range(maker->dice, 0, STACKS)] : 0;
	series_add_entry(series, entry);
	maker->events++;
}

static struct entry lasting(gint64 time_ns, gint64 length_ns)
{
	return (struct entry){ 0, 0, length_ns, 1, START_UNIX_NS + time_ns, length_ns };
}

/* It runs, sleeps and queues, each for @piece_ns. */
static void add_run(struct maker *maker, const struct request *request, gint64 time_ns, gint64 piece_ns)
{
	Profile *batch = maker->batch;
	struct label cpu = number(batch, LABEL_CPU, request->id % CPUS);
	struct entry sample = { .weight = piece_ns,
				.samples = 1,
				.time_unix_ns = START_UNIX_NS + time_ns + piece_ns / 2 };

	add(maker, maker->wall, request, sample,
	    (struct label[MAX_EXTRA_LABELS]){ cpu, text(batch, LABEL_STATE, STATE_RUNNING) });
	add(maker, maker->counts, request, lasting(time_ns, piece_ns), (struct label[MAX_EXTRA_LABELS]){ cpu });
	add(maker, maker->wall, request, lasting(time_ns + piece_ns, piece_ns),
	    (struct label[MAX_EXTRA_LABELS]){
		    cpu, text(batch, LABEL_STATE, STATE_BLOCKED),
		    number(batch, LABEL_WAKER_TID, FIRST_TID + (request->thread + 1) % THREADS) });
	add(maker, maker->wall, request, lasting(time_ns + 2 * piece_ns, piece_ns),
	    (struct label[MAX_EXTRA_LABELS]){ cpu, text(batch, LABEL_STATE, STATE_RUNNABLE) });
}

static void add_request(struct maker *maker)
{
	static const char *const endpoints[] = { "/search", "/cart", "/checkout", "/health" };
	gint64 piece_ns = g_rand_int_range(maker->dice, MEAN_PIECE_NS / 10, 2 * MEAN_PIECE_NS);
	struct request request = { maker->last_id % THREADS, maker->last_id + 1, piece_ns * 3 * RUNS_IN_REQUEST,
				   endpoints[g_rand_int_range(maker->dice, 0, G_N_ELEMENTS(endpoints))] };
	gint64 begin_ns = maker->now_ns[request.thread];

	add(maker, maker->requests, &request, lasting(begin_ns, request.latency_ns),
	    (struct label[MAX_EXTRA_LABELS]){});
	add(maker, maker->spans, &request, lasting(begin_ns, request.latency_ns / 2),
	    (struct label[MAX_EXTRA_LABELS]){ text(maker->batch, LABEL_SPAN, "parse") });
	for (gint64 run = 0; run < RUNS_IN_REQUEST; run++)
		add_run(maker, &request, begin_ns + run * 3 * piece_ns, piece_ns);
	maker->now_ns[request.thread] += request.latency_ns;
	maker->last_id++;
}

static void write_batch(struct maker *maker, guint64 last_event)
{
	g_autoptr(Profile) batch = maker->batch = profile_create();
	g_autoptr(GBytes) encoded = NULL, frame = NULL;

	batch->start_unix_ns = START_UNIX_NS + maker->now_ns[0];
	maker->wall = profile_add_series(batch, PROFILER_WALL, "wall", UNIT_NANOSECONDS, "module");
	maker->counts = profile_add_series(batch, PROFILER_COUNT, "task-clock", UNIT_NANOSECONDS, "module");
	maker->requests = profile_add_series(batch, PROFILER_REQUESTS, EVENT_REQUESTS, UNIT_NANOSECONDS, "module");
	maker->spans = profile_add_series(batch, PROFILER_REQUESTS, EVENT_SPANS, UNIT_NANOSECONDS, "module");
	add_stacks(maker);
	while (maker->events < last_event)
		add_request(maker);
	batch->duration_ns = START_UNIX_NS + maker->now_ns[0] - batch->start_unix_ns;

	encoded = batch_encode(batch);
	frame = batch_compress(encoded);
	fwrite(g_bytes_get_data(frame, NULL), 1, g_bytes_get_size(frame), stdout);
}

int main(int argc, char **argv)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(2);
	g_autofree struct maker *maker = g_new0(struct maker, 1);
	guint64 events = argc == 2 ? g_ascii_strtoull(argv[1], NULL, 10) : 0;

	maker->dice = dice;
	while (maker->events < events)
		write_batch(maker, MIN(maker->events + EVENTS_IN_BATCH, events));
	return !events || fclose(stdout);
}
