/* SPDX-License-Identifier: GPL-2.0 */
/* Which processes run Python, and how it is laid out in them. A table of zeros is empty. */
#ifndef KSTROBE_PYTHON_TABLE_H
#define KSTROBE_PYTHON_TABLE_H

#include <linux/rcupdate.h>
#include <uapi/kstrobe.h>

#define PYTHON_TABLE_BUCKETS 256
#define PYTHON_TABLE_WAYS    4

struct python_table {
	u64 additions;
	struct python_row __rcu *rows[PYTHON_TABLE_BUCKETS][PYTHON_TABLE_WAYS];
};

/* One caller at a time. */
int python_table_add(struct python_table *table, const struct kstrobe_python *python);
/* The sample path must have ended. */
void python_table_deinit(struct python_table *table);

/* For the sample path. The result may be NULL, and lasts while preemption is off. */
const struct kstrobe_python *python_table_find(const struct python_table *table, const struct kstrobe_sample *sample);

#endif
