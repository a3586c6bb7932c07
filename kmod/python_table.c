// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "python_table.h"

struct python_row {
	struct kstrobe_python python;
	u64 serial;
	struct rcu_head rcu;
};

static bool matches(const struct python_row *row, u32 id, u32 flags)
{
	return row->python.id == id && !((row->python.flags ^ flags) & KSTROBE_PYTHON_BY_PROGRAM);
}

/* Its own earlier row, or else a free place, or else the oldest. A bucket fills from its start, and has no gaps. */
static struct python_row __rcu **choose_place(struct python_table *table, const struct kstrobe_python *python)
{
	struct python_row __rcu **bucket = table->rows[python->id % PYTHON_TABLE_BUCKETS], **oldest = bucket;

	for (unsigned int way = 0; way < PYTHON_TABLE_WAYS; way++) {
		const struct python_row *row = rcu_dereference_protected(bucket[way], true);

		if (!row || matches(row, python->id, python->flags))
			return &bucket[way];
		if (row->serial < rcu_dereference_protected(*oldest, true)->serial)
			oldest = &bucket[way];
	}
	return oldest;
}

int python_table_add(struct python_table *table, const struct kstrobe_python *python)
{
	struct python_row *row = kmalloc(sizeof(*row), GFP_KERNEL_ACCOUNT);
	struct python_row __rcu **place = choose_place(table, python);

	if (!row)
		return -ENOMEM;
	*row = (struct python_row){ .python = *python, .serial = table->additions++ };
	row = rcu_replace_pointer(*place, row, true);
	if (row)
		kfree_rcu(row, rcu);
	return 0;
}

void python_table_deinit(struct python_table *table)
{
	for (unsigned int bucket = 0; bucket < PYTHON_TABLE_BUCKETS; bucket++)
		for (unsigned int way = 0; way < PYTHON_TABLE_WAYS; way++)
			kfree(rcu_dereference_protected(table->rows[bucket][way], true));
}

static const struct kstrobe_python *find(const struct python_table *table, u32 id, u32 flags)
{
	for (unsigned int way = 0; way < PYTHON_TABLE_WAYS; way++) {
		const struct python_row *row = rcu_dereference_sched(table->rows[id % PYTHON_TABLE_BUCKETS][way]);

		if (!row)
			break;
		if (matches(row, id, flags))
			return &row->python;
	}
	return NULL;
}

const struct kstrobe_python *python_table_find(const struct python_table *table, const struct kstrobe_sample *sample)
{
	return find(table, sample->origin_id, 0) ?: find(table, sample->program_id, KSTROBE_PYTHON_BY_PROGRAM);
}
