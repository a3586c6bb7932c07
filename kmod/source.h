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

struct sampler {
	struct source *source;
	struct ring *ring;
	struct kstrobe_sample *scratch; /* the record is put together here, since its size is known only at the end */
	bool active;			/* the CPU is online, and the sampler is prepared */
	bool busy;			/* a sample has begun and not finished */
	struct pt_regs *user_regs;	/* of that sample */
	struct program_tracker programs;
	struct python_codes *python_codes; /* where stacks are copied */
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
			struct perf_event *event; /* under the capture's lock, as is generation */
			u32 generation;		  /* of the CPU, when the event was made */
			u64 last_count;
			struct irq_work finish;
			const struct task_struct *task; /* of the sample to finish; only compared */
		} counter;
	};
};

/* Each is optional. */
struct source_operations {
	/* With the capture's lock held. stop() also follows a start() that failed, and waits for the sample path. */
	int (*init)(struct source *source);
	int (*start)(struct source *source);
	void (*repair)(struct source *source);
	void (*stop)(struct source *source);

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
	u64 first_period; /* where the request has a frequency and no period; init() may set it */
	bool adaptive;	  /* the period then follows the event's rate; init() may clear it */
	struct probe probe;
};

extern const struct source_operations timer_operations, counter_operations, switch_operations;

struct source *source_create(struct capture *capture, u16 index, const struct kstrobe_source *request);
void source_destroy(struct source *source);

int source_start(struct source *source);
/* Restores what CPU hotplug or another user of the PMU has taken away. */
void source_repair(struct source *source);
void source_stop(struct source *source);

int source_prepare_cpu(struct source *source, unsigned int cpu, struct ring *ring);
void source_start_cpu(struct source *source, unsigned int cpu);
void source_stop_cpu(struct source *source, unsigned int cpu);

void source_add_stats(const struct source *source, unsigned int cpu, struct kstrobe_stats *stats);

#endif
