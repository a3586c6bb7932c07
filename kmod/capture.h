/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A capture is one open file: sources, filters, and a ring for each CPU. Four kinds of code touch it.
 *
 * - ioctls, release and the two workers hold capture->lock, which serializes every function declared here but
 *   the last two. They take the CPU hotplug lock and perf's locks under it, and never touch user memory.
 * - Hotplug callbacks run on the CPU concerned under the hotplug lock, and so cannot take capture->lock. They exist
 *   only between START and STOP, when the configuration, the sources and the filters no longer change.
 * - mmap and poll take no lock. A ring is published once, and freed only at release.
 * - The sample path runs with preemption off, in any context up to NMI, and takes no lock. It writes only to its own
 *   CPU's sampler and ring, and reads the table of processes under RCU. STOP returns once it has ended everywhere.
 *   Only tables of threads are written from many CPUs, as wait_table.h and probe_threads.h explain.
 */
#ifndef KSTROBE_CAPTURE_H
#define KSTROBE_CAPTURE_H

#include <linux/mutex.h>
#include <linux/notifier.h>
#include <linux/siphash.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <uapi/kstrobe_probe.h>

#include "filter.h"
#include "process_table.h"
#include "ring.h"

enum capture_state {
	CAPTURE_NEW,
	CAPTURE_RUNNING,
	CAPTURE_STOPPED,
};

struct capture_cpu {
	struct ring *ring;
	u32 generation; /* written by the hotplug callbacks, as is online */
	bool online;
};

/* How far a FLUSH has come that is not through yet. */
struct flush_progress {
	unsigned int source;
	pid_t pid; /* of a source of waits */
	bool is_last;
};

struct capture {
	struct filter filter;
	struct pid_namespace *pid_namespace;
	u32 user_frames;
	u32 ring_bytes;
	bool copies_stacks;
	bool holds_programs;
	bool is_filter_fixed;	   /* before START, since probes have been placed by it */
	u32 seed;		   /* of its ids, so that no program can choose another's */
	siphash_key_t lock_secret; /* of the ids of kernel locks */
	struct process_table processes;

	struct mutex lock;
	enum capture_state state;
	bool greeted;
	unsigned int source_count;
	struct source *sources[KSTROBE_MAX_SOURCES];
	struct probe_set *probes; /* of its source of probes, if it has one */
	struct flush_progress flush;

	wait_queue_head_t readers;
	struct irq_work wakeup;
	struct work_struct wakeup_work; /* with PREEMPT_RT; it takes no lock of ours */
	struct notifier_block power_notifier;
	u32 resumes; /* from suspend or hibernation */
	struct hlist_node hotplug_node;
	struct work_struct repair_work;
	struct delayed_work program_work;
	bool cpus_changed;
	struct capture_cpu cpus[];
};

#define for_each_source(source, capture) \
	for (unsigned int i_ = 0; i_ < (capture)->source_count && ((source) = (capture)->sources[i_]); i_++)

/* For the two workers of every capture. */
extern struct workqueue_struct *capture_queue;
int capture_queue_init(void);
void capture_queue_deinit(void);

struct capture *capture_create(void);
void capture_destroy(struct capture *capture);
unsigned int capture_count_running(void);

/* These take requests that request_check() has passed. */
int capture_configure(struct capture *capture, const struct kstrobe_config *config);
int capture_add_source(struct capture *capture, const struct kstrobe_source *request);
int capture_add_filter(struct capture *capture, const struct kstrobe_filter *request);
int capture_stats(struct capture *capture, struct kstrobe_stats *stats);
int capture_add_python(struct capture *capture, const struct kstrobe_python *python);
int capture_add_labels(struct capture *capture, const struct kstrobe_labels *labels);
int capture_flush(struct capture *capture, const struct kstrobe_flush *request);

int capture_start(struct capture *capture);
void capture_stop(struct capture *capture);

/* Has a worker call source_repair() on each source. Not for NMIs. */
void capture_schedule_repair(struct capture *capture);

/* NULL if @cpu, which may be any number, has none yet. */
struct ring *capture_ring(struct capture *capture, u32 cpu);

#endif
