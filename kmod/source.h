/* SPDX-License-Identifier: GPL-2.0 */
/* A source causes samples. A sampler is its part on one CPU. */
#ifndef KSTROBE_SOURCE_H
#define KSTROBE_SOURCE_H

#include <linux/hrtimer.h>

#include "budget.h"
#include "capture.h"
#include "pacer.h"
#include "program.h"
#include "python_code.h"
#include "wait_table.h"

struct sampler {
	struct source *source;
	struct ring *ring;
	struct kstrobe_sample *scratch; /* the record is put together here, since its size is known only at the end */
	bool active;			/* the CPU is online, and the sampler is prepared */
	bool busy;			/* a sample has begun and not finished */
	struct task_struct *task;	/* of that sample; between its halves, it may only be compared */
	struct pt_regs *user_regs;	/* the same */
	bool is_at_entry;		/* those are of a function's first instruction */
	struct pt_regs off_cpu_regs;
	struct program_tracker programs;
	struct python_codes *python_codes; /* where stacks are copied */
	struct thread_counts *counts;	   /* of a source that counts */
	struct pacer pacer;
	struct budget budget;
	u64 countdown; /* events until the next sample, where we count them ourselves */

	/* Totals, written by this CPU and read by any. */
	struct kstrobe_tally kept;
	struct kstrobe_tally lost[KSTROBE_LOSS_CAUSES];
	u64 throttled;
	u64 cost_ns;

	union {
		struct hrtimer timer;
		struct {
			struct perf_event *event; /* written under the capture's lock, as is generation */
			u32 generation;		  /* of the CPU, when the event was made */
			u64 last_count;
			struct branches *branches; /* of the sample that has begun, if they are asked for */
			struct irq_work finish;
		} counter;
		struct {
			struct irq_work finish;
			bool is_unfinished; /* the details are of a sample that has begun */
			struct kstrobe_wait details;
			u64 last_wakeup_id;
		} wait;
		struct {
			struct stratum stratum;
			struct lock_wait spins[3]; /* in a task, a softirq and a hardirq */
		} contention;
		struct {
			struct probe_record *record;
			struct probe_sums *sums; /* if any probe sums */
		} probe;
	};
};

/* Each is optional. */
struct source_operations {
	/* With the capture's lock held. stop() also follows a start() that failed, and waits for the sample path. */
	int (*init)(struct source *source);
	int (*start)(struct source *source);
	void (*repair)(struct source *source);
	/* Returns false if it must be called again. */
	bool (*flush)(struct source *source);
	/* The same, for a source that has no flush(): on each active CPU, with interrupts off. */
	bool (*flush_cpu)(struct sampler *sampler);
	void (*stop)(struct source *source);
	void (*deinit)(struct source *source);

	/* Before the CPU's first start. After a failure it may be called again. */
	int (*allocate_cpu)(struct sampler *sampler, gfp_t gfp, int node);

	/* On the CPU, from a hotplug callback. */
	void (*start_cpu)(struct sampler *sampler);
	void (*stop_cpu)(struct sampler *sampler);
};

struct source {
	struct capture *capture;
	struct kstrobe_source request;
	const struct source_operations *operations;
	struct sampler __percpu *samplers;
	u16 index;
	bool started;
	u64 first_period;  /* where the request has a frequency and no period; init() may set it */
	bool adaptive;	   /* the period then follows the event's rate; init() may clear it */
	u32 section_bytes; /* that its samples need beyond sample_max_bytes(); init() may set it */
	struct hook hooks[2];

	u64 branch_sample_type; /* of a counter's perf events, or 0 */
	u64 start_ns;		/* of a source of waits or counts */
	struct wait_table waits;
};

extern const struct source_operations timer_operations, counter_operations, switch_operations, wait_operations,
	contention_operations, count_operations, probe_operations;

struct source *source_create(struct capture *capture, u16 index, const struct kstrobe_source *request);
void source_destroy(struct source *source);

int source_start(struct source *source);
/* Restores what CPU hotplug or another user of the PMU has taken away, and detaches probes that were too frequent. */
void source_repair(struct source *source);
bool source_flush(struct source *source);
void source_stop(struct source *source);

/* For init(), where the period is nanoseconds. */
void source_take_frequency_as_time(struct source *source);

int source_prepare_cpu(struct source *source, unsigned int cpu, struct ring *ring);
void source_start_cpu(struct source *source, unsigned int cpu);
void source_stop_cpu(struct source *source, unsigned int cpu);

void source_add_stats(const struct source *source, unsigned int cpu, struct kstrobe_stats *stats);

#endif
