/* SPDX-License-Identifier: GPL-2.0 */
/* One perf event on every CPU, for the whole system or for a capture's targets, with a feed for each CPU. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/capture/backend.h"

/* Records other than samples end with this. A sample begins with it. */
struct perf_identity {
	guint32 pid;
	guint32 tid;
	guint64 time_ns;
};

struct perf_comm_record {
	struct perf_event_header header;
	guint32 pid, tid;
	char name[];
};

struct perf_task_record {
	struct perf_event_header header;
	guint32 pid, parent_pid, tid, parent_tid;
};

struct perf_lost_record {
	struct perf_event_header header;
	guint64 id, count;
};

typedef void (*perf_record_handler)(void *data, const struct perf_event_header *record, guint64 time_ns, guint cpu);

struct perf_rings_options {
	struct perf_event_attr attributes; /* the clock, wake-up and struct perf_identity are added */
	gboolean whole_system;		   /* whatever the capture's targets */
	guint32 ring_bytes;
	perf_record_handler handler;
	void *handler_data;
};

typedef struct perf_rings PerfRings;

/* Returns NULL with errno set. */
PerfRings *perf_rings_open(Capture *capture, const struct perf_rings_options *options);
void perf_rings_close(PerfRings *rings);

/* Going offline ends a CPU's events. This opens them again, or for the first time. Returns FALSE with errno set. */
gboolean perf_rings_follow_cpu(PerfRings *rings, guint cpu);

void perf_rings_disable(PerfRings *rings);

/* CPU numbers are below this. */
guint perf_cpu_count(void);
