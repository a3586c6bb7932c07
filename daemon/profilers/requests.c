// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/requests.h"

#include <string.h>

#include "daemon/capture/clock.h"
#include "daemon/labels/thread_labels.h"
#include "daemon/profilers/parking.h"
#include "daemon/profilers/span_ring.h"

#define MAX_LATENCY_NS (60 * NS_PER_SECOND)
/* After its process has ended, for samples that wait for their files. */
#define LINGER_NS   (30 * NS_PER_SECOND)
#define REOPEN_NS   NS_PER_SECOND
#define MAX_SERVERS 1024
#define MAX_THREADS 65536 /* of one */

/* A process that has spans. */
struct server {
	guint64 serial;
	struct process process; /* with a reference to its image, and no space */
	SpanRing *ring;		/* NULL if it could not be opened */
	guint64 tried_ns, alive_ns;
	struct kstrobe_sample witness; /* the front of its last sample */
	GHashTable *threads;	       /* struct kstrobe_task, by the tid that the thread itself knows */
	struct ending {
		guint64 serial, latency_ns;
	} endings[KSTROBE_SPAN_SLOTS]; /* by serial, for samples that come after their request's end */
};

/* An ended span, as a sample. */
struct span_record {
	struct kstrobe_sample sample;
	struct kstrobe_run run;
	struct span_labels labels;
};

G_STATIC_ASSERT(sizeof(struct span_labels) % 8 == 0);

struct requests {
	guint64 start_ns;
	gboolean keeps_times;
	Processes *processes;
	struct observer next;
	GHashTable *servers; /* by Image */
	guint64 last_serial;
	Parking *samples;
	guint64 lost;
};

static void destroy_server(void *data)
{
	struct server *server = data;

	g_clear_pointer(&server->ring, span_ring_close);
	image_unref(server->process.image);
	g_hash_table_unref(server->threads);
	g_free(server);
}

static void pass_on(const Requests *requests, Observation observation, enum request_state state, guint64 latency_ns)
{
	observation.request = state;
	observation.latency_ns = latency_ns;
	requests->next.observe(requests->next.data, &observation);
}

/* Its end may only have been missed, so all that is sure is that it lasted until its last sample. */
static void give_up(void *data, const GPtrArray *group)
{
	guint64 latency_ns = 0;

	for (guint i = 0; i < group->len; i++)
		latency_ns = MAX(latency_ns, ((const Observation *)group->pdata[i])->latency_ns);
	for (guint i = 0; i < group->len; i++)
		pass_on(data, *(Observation *)group->pdata[i], REQUEST_UNFINISHED, latency_ns);
}

Requests *requests_create(guint64 start_ns, gboolean keeps_times, Processes *processes, struct observer next)
{
	Requests *requests = g_new(Requests, 1);

	*requests = (Requests){ .start_ns = start_ns,
				.keeps_times = keeps_times,
				.processes = processes,
				.next = next,
				.servers = g_hash_table_new_full(NULL, NULL, NULL, destroy_server),
				.samples = parking_create(MAX_LATENCY_NS, give_up, requests) };
	return requests;
}

void requests_destroy(Requests *requests)
{
	parking_destroy(requests->samples);
	g_hash_table_unref(requests->servers);
	g_free(requests);
}

static struct server *obtain_server(Requests *requests, const struct process *process)
{
	struct server *server = g_hash_table_lookup(requests->servers, process->image);

	if (server || g_hash_table_size(requests->servers) == MAX_SERVERS)
		return server;
	server = g_new0(struct server, 1);
	server->serial = ++requests->last_serial;
	server->process = (struct process){ .image = image_ref(process->image), .pid = process->pid };
	server->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_insert(requests->servers, process->image, server);
	return server;
}

static void learn(const Requests *requests, struct server *server, const struct kstrobe_sample *sample,
		  const struct kstrobe_thread_span *span)
{
	guint64 now_ns = sample->record.time_ns;

	server->witness = *sample;
	server->alive_ns = now_ns;
	if (!server->ring && now_ns >= server->tried_ns + REOPEN_NS) {
		server->tried_ns = now_ns;
		server->ring = span_ring_open((pid_t)sample->task.tid, span->ring)
				       ?: span_ring_open(server->process.pid, span->ring);
	}

	if (!requests->keeps_times)
		return;
	if (g_hash_table_size(server->threads) == MAX_THREADS)
		g_hash_table_remove_all(server->threads);
	g_hash_table_insert(server->threads, GUINT_TO_POINTER(span->tid),
			    g_memdup2(&sample->task, sizeof(sample->task)));
}

void requests_observe(Requests *requests, const Observation *observation)
{
	const struct kstrobe_sample *sample = observation->sample;
	struct kstrobe_thread_span span = {};
	gboolean has_spans = observation->process && thread_labels_find_span(sample, &span);
	struct server *server = has_spans ? obtain_server(requests, observation->process) : NULL;
	Observation waiting = *observation;
	const struct ending *ending;
	guint64 begin_ns;

	if (server)
		learn(requests, server, sample, &span);
	if (!span.serial) {
		pass_on(requests, *observation, REQUEST_NONE, 0);
		return;
	}

	begin_ns = server && server->ring ? span_ring_to_our_ns(server->ring, span.begin_ns) : span.begin_ns;
	waiting.latency_ns = sample->record.time_ns - MIN(begin_ns, sample->record.time_ns);
	ending = server ? &server->endings[span.serial % KSTROBE_SPAN_SLOTS] : NULL;
	if (!ending || !server->ring)
		pass_on(requests, *observation, REQUEST_UNFINISHED, waiting.latency_ns);
	else if (ending->serial == span.serial)
		pass_on(requests, *observation, REQUEST_ENDED, ending->latency_ns);
	else
		parking_add(requests->samples, (struct parking_key){ server->serial, span.serial }, &waiting);
}

/* A thread that has had no sample has no known name, and in another pid namespace no known id either. */
static struct kstrobe_task task_of(const struct server *server, guint32 own_tid)
{
	const struct kstrobe_task *known = g_hash_table_lookup(server->threads, GUINT_TO_POINTER(own_tid));
	struct kstrobe_task task = { .pid = server->process.pid };

	if (known)
		return *known;
	task.tid = span_ring_own_pid(server->ring) == task.pid ? own_tid : task.pid;
	return task;
}

static struct span_record make_record(const Requests *requests, const struct server *server,
				      const struct kstrobe_ended_span *span)
{
	struct span_record record = {
		.sample = { .record = { sizeof(record), KSTROBE_RECORD_SAMPLE,
					span->depth ? SOURCE_SPANS : SOURCE_REQUESTS, span->end_ns },
			    .weight = span->end_ns - span->begin_ns,
			    .task.pid = server->process.pid,
			    .cgroup_id = server->witness.cgroup_id },
		.run = { { sizeof(record.run), KSTROBE_SECTION_RUN }, span->end_ns - span->begin_ns },
	};

	if (requests->keeps_times)
		record.sample.task = task_of(server, span->tid);
	return record;
}

/* It waits for its request's end, as a sample does. */
static void end_inner_span(Requests *requests, const struct server *server, const struct kstrobe_ended_span *span)
{
	struct span_record record = make_record(requests, server, span);

	thread_labels_set_inner_span(&record.labels, &span->name, span->id);
	parking_add(requests->samples, (struct parking_key){ server->serial, span->serial },
		    &(Observation){ .sample = &record.sample,
				    .process = &server->process,
				    .latency_ns = record.sample.weight });
}

static void end_request(Requests *requests, struct server *server, const struct kstrobe_ended_span *span)
{
	g_autoptr(GPtrArray) group =
		parking_take(requests->samples, (struct parking_key){ server->serial, span->serial });
	struct span_record record = make_record(requests, server, span);
	guint64 latency_ns = record.sample.weight;

	server->endings[span->serial % KSTROBE_SPAN_SLOTS] = (struct ending){ span->serial, latency_ns };
	for (guint i = 0; group && i < group->len; i++) {
		const Observation *part = group->pdata[i];

		if (part->sample->record.source == SOURCE_SPANS)
			thread_labels_set_request(&((struct span_record *)part->sample)->labels, &span->name, span->id);
		pass_on(requests, *part, REQUEST_ENDED, latency_ns);
	}

	thread_labels_set_request(&record.labels, &span->name, requests->keeps_times ? span->id : 0);
	if (span->end_ns >= requests->start_ns)
		pass_on(requests, (Observation){ .sample = &record.sample, .process = &server->process }, REQUEST_ENDED,
			latency_ns);
}

static void read_spans(Requests *requests, struct server *server, guint64 now_ns)
{
	struct kstrobe_ended_span span;

	while (span_ring_next(server->ring, now_ns, &span)) {
		if (!span.depth)
			end_request(requests, server, &span);
		else if (requests->keeps_times && span.end_ns >= requests->start_ns)
			end_inner_span(requests, server, &span);
		server->alive_ns = now_ns;
	}
	requests->lost += span_ring_take_lost(server->ring);
}

void requests_tick(Requests *requests, guint64 now_ns)
{
	struct server *server;
	GHashTableIter servers;

	g_hash_table_iter_init(&servers, requests->servers);
	while (g_hash_table_iter_next(&servers, NULL, (void **)&server)) {
		if (server->ring)
			read_spans(requests, server, now_ns);
		if (processes_runs_image(requests->processes, server->process.pid, server->process.image))
			server->alive_ns = now_ns;
		else if (now_ns > server->alive_ns + LINGER_NS)
			g_hash_table_iter_remove(&servers);
	}
	parking_expire(requests->samples, now_ns);
}

void requests_finish(Requests *requests)
{
	parking_expire(requests->samples, G_MAXUINT64);
}

guint64 requests_take_lost(Requests *requests)
{
	guint64 lost = requests->lost;

	requests->lost = 0;
	return lost;
}
