/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which runs may go on. It is pure: it reads tickets and limits, and changes only the tickets' states. */
#pragma once

#include <glib.h>

struct needs {
	guint64 runs;
	guint64 counters; /* of the PMU */
	guint64 cycles;	  /* 1 if it samples cycles */
	guint64 cpu_ppm;  /* the most that the module may take of each CPU */
	guint64 memory_bytes;
};

enum ticket_state {
	TICKET_WAITING,
	TICKET_RUNNING,
	TICKET_STOPPING, /* it still has what it needs */
	TICKET_ENDED,
};

struct ticket {
	enum ticket_state state;
	struct needs needs;
	guint64 priority;
	gboolean is_scheduled; /* it gives way to higher priorities, and takes no place in the queue */
	gboolean is_endless;   /* it never ends by itself */
	gboolean is_request;   /* someone has asked for it, who can ask otherwise */
	gboolean is_forced;    /* only the PMU can hold it back */
	const char *why;       /* it waits, or was stopped */
};

struct queue_limits {
	struct needs most; /* of all runs together; cycles are always 1 */
	guint64 waiting;
	const char *overload; /* why none but a forced run may start now, or NULL */
};

/* Whether @ticket fits beside those of @tickets that neither end nor give way to it. */
gboolean queue_could_ever_run(const GPtrArray *tickets, const struct queue_limits *limits, const struct ticket *ticket,
			      GError **error);

/* Whether @ticket may join @tickets: it could ever run, and it can start at once or there is room to wait.
 */
gboolean queue_admits(const GPtrArray *tickets, const struct queue_limits *limits, const struct ticket *ticket,
		      GError **error);

/* Moves tickets from waiting to running, and from running to stopping. Of equal priorities, the earlier goes first. */
void queue_plan(const GPtrArray *tickets, const struct queue_limits *limits);

/* The running ticket that is the first to go under overload, or NULL. */
struct ticket *queue_least_important(const GPtrArray *tickets);
