/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A site is a place at which the kernel calls us. It has the probes that lie there, in their order.
 *
 * Sites are attached as probes are added, so that a bad place is refused at once. Until is_running is set, their
 * handlers touch nothing else, and from then on no probe is added. Sites are attached and detached under the capture's
 * lock, and freed with the source.
 */
#ifndef KSTROBE_PROBE_H
#define KSTROBE_PROBE_H

#include "probe_request.h"
#include "probe_threads.h"
#include "source.h"

#define PROBE_TYPES (KSTROBE_PROBE_USER_RETURN + 1)

struct probe_cpu {
	u64 hits, missed;
	u64 unwritten; /* hits since the last record, where it is sampled */
	unsigned long written_jiffies;
	unsigned long second_jiffies; /* when the present second began */
	u32 reached;		      /* in that second */
};

struct probe {
	struct probe *next; /* at its site */
	struct site *site;
	struct source *source;
	struct probe_cpu __percpu *cpus;
	u32 index;
	pid_t ignored_tgid; /* or -1 */
	bool is_detached;   /* for its rate; its site follows once all of its probes are */
	bool saves, is_return;
	bool needs_trampoline;		  /* of a return probe in a file: from its first instruction on */
	u8 tests_of[KSTROBE_MAX_FETCHES]; /* a bit for each test */
	struct kstrobe_probe request;
};

/* See struct kstrobe_exit. */
struct probe_exit {
	struct probe_exit *next; /* at its site */
	struct probe *probe;
	u32 type;
};

/* It comes first in a structure of its type's, which is freed with kfree(). */
struct site {
	struct list_head node;
	struct probe_set *set;
	struct probe *probes;
	struct probe_exit *exits;
	bool was_obscured; /* see KSTROBE_PROBE_OBSCURED */
};

struct probe_set {
	struct source *source;
	bool is_running;
	bool sums;
	struct thread_table threads;
	struct irq_work too_fast;
	struct list_head attached[PROBE_TYPES], detached;
	u32 count, exit_count;
	struct probe *probes[KSTROBE_MAX_PROBES];
};

/* A kernel that lacks a type of probe has none of these. Else only attach() and detach() are needed. */
struct site_operations {
	/* Returns the site for @request: one from set->attached, or a new one that it has given to site_add(). */
	struct site *(*attach)(struct probe_set *set, const struct kstrobe_probe *request);
	/* The same, for an exit of the probe that lies at @entry. */
	struct site *(*attach_exit)(struct site *entry, const struct kstrobe_exit *request);
	int (*start)(struct site *site);
	/* After a CPU has come online, and at each STATS. */
	void (*repair)(struct site *site);
	/* Of a list of sites at once. Returns when their handlers have ended. */
	void (*detach)(struct list_head *sites);
	/* Hits that the kernel did not pass on. */
	u64 (*missed)(const struct site *site);
};

extern const struct site_operations tracepoint_site_operations, kernel_site_operations, return_site_operations,
	user_site_operations;

#define for_each_probe(probe, site) for ((probe) = (site)->probes; (probe); (probe) = (probe)->next)
#define for_each_exit(exit, site)   for ((exit) = (site)->exits; (exit); (exit) = (exit)->next)

static inline void site_add(struct site *site, const struct kstrobe_probe *request)
{
	list_add_tail(&site->node, &site->set->attached[request->type]);
}

static inline bool site_is_running(const struct site *site)
{
	/* Pairs with the release in probe_start(). */
	return smp_load_acquire(&site->set->is_running);
}

/* These take requests that request_check() has passed. */
int probe_add(struct capture *capture, const struct kstrobe_probe *request);
int probe_add_exit(struct capture *capture, const struct kstrobe_exit *request);
int probe_stats(struct capture *capture, struct kstrobe_probe_stats *stats);

/* Returns once all handlers have ended. May be called again, and for a capture that has no probes. */
void probe_detach_all(struct capture *capture);

#endif
