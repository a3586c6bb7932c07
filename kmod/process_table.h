/* SPDX-License-Identifier: GPL-2.0 */
/* What the reader has told us of processes: where their Python and their labels are. A table of zeros is empty. */
#ifndef KSTROBE_PROCESS_TABLE_H
#define KSTROBE_PROCESS_TABLE_H

#include <linux/rcupdate.h>
#include <uapi/kstrobe.h>

#define PROCESS_TABLE_BUCKETS 512
#define PROCESS_TABLE_WAYS    4

/* A topic is a format of labels, or this. */
#define TOPIC_PYTHON KSTROBE_LABELS_FORMATS

struct process_table {
	u64 additions;
	unsigned long topics; /* a bit for each that has had a row */
	struct process_row __rcu *rows[PROCESS_TABLE_BUCKETS][PROCESS_TABLE_WAYS];
};

/* One caller at a time. @id is an origin's or, with @by_program, a program's. */
int process_table_add(struct process_table *table, unsigned int topic, u32 id, bool by_program, const void *facts,
		      size_t bytes);
/* The sample path must have ended. */
void process_table_deinit(struct process_table *table);

/* For the sample path. The facts may be NULL, and last while preemption is off. */
const void *process_table_find(const struct process_table *table, unsigned int topic,
			       const struct kstrobe_sample *sample);

#endif
