// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "process_table.h"

struct process_row {
	u64 key;
	u64 serial;
	struct rcu_head rcu;
	u64 facts[];
};

static u64 make_key(unsigned int topic, u32 id, bool by_program)
{
	return (u64)(2 * topic + by_program) << 32 | id;
}

static unsigned int bucket_of(u64 key)
{
	return (lower_32_bits(key) + upper_32_bits(key)) % PROCESS_TABLE_BUCKETS;
}

/* Its own earlier row, or else a free place, or else the oldest. A bucket fills from its start, and has no gaps. */
static struct process_row __rcu **choose_place(struct process_table *table, u64 key)
{
	struct process_row __rcu **bucket = table->rows[bucket_of(key)], **oldest = bucket;

	for (unsigned int way = 0; way < PROCESS_TABLE_WAYS; way++) {
		const struct process_row *row = rcu_dereference_protected(bucket[way], true);

		if (!row || row->key == key)
			return &bucket[way];
		if (row->serial < rcu_dereference_protected(*oldest, true)->serial)
			oldest = &bucket[way];
	}
	return oldest;
}

int process_table_add(struct process_table *table, unsigned int topic, u32 id, bool by_program, const void *facts,
		      size_t bytes)
{
	struct process_row *row = kmalloc(sizeof(*row) + bytes, GFP_KERNEL_ACCOUNT);
	struct process_row __rcu **place;

	if (!row)
		return -ENOMEM;
	row->key = make_key(topic, id, by_program);
	row->serial = table->additions++;
	memcpy(row->facts, facts, bytes);

	place = choose_place(table, row->key);
	row = rcu_replace_pointer(*place, row, true);
	if (row)
		kfree_rcu(row, rcu);
	set_bit(topic, &table->topics);
	return 0;
}

void process_table_deinit(struct process_table *table)
{
	for (unsigned int bucket = 0; bucket < PROCESS_TABLE_BUCKETS; bucket++)
		for (unsigned int way = 0; way < PROCESS_TABLE_WAYS; way++)
			kfree(rcu_dereference_protected(table->rows[bucket][way], true));
}

static const void *find(const struct process_table *table, u64 key)
{
	for (unsigned int way = 0; way < PROCESS_TABLE_WAYS; way++) {
		const struct process_row *row = rcu_dereference_sched(table->rows[bucket_of(key)][way]);

		if (!row)
			break;
		if (row->key == key)
			return row->facts;
	}
	return NULL;
}

const void *process_table_find(const struct process_table *table, unsigned int topic,
			       const struct kstrobe_sample *sample)
{
	if (!test_bit(topic, &table->topics))
		return NULL;
	return find(table, make_key(topic, sample->origin_id, false))
		       ?: find(table, make_key(topic, sample->program_id, true));
}
