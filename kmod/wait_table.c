// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "wait_table.h"

#define MIN_SLOTS	 32768U
#define MAX_SLOTS	 (1U << 21)
#define SLOTS_PER_THREAD 8

static unsigned int count_threads(void)
{
	struct task_struct *process;
	unsigned int count = 0;

	rcu_read_lock();
	for_each_process(process)
		count += get_nr_threads(process);
	rcu_read_unlock();
	return count;
}

unsigned int wait_table_bits(void)
{
	return order_base_2(clamp(SLOTS_PER_THREAD * count_threads(), MIN_SLOTS, MAX_SLOTS));
}

int wait_table_init(struct wait_table *table)
{
	unsigned int bits = wait_table_bits();

	*table = (struct wait_table){
		.slots = kvcalloc(BIT(bits) + WAIT_TABLE_REACH, sizeof(*table->slots),
				  GFP_KERNEL_ACCOUNT | __GFP_NOWARN),
		.bits = bits,
	};
	return table->slots ? 0 : -ENOMEM;
}

void wait_table_deinit(struct wait_table *table)
{
	kvfree(table->slots);
	table->slots = NULL;
}

struct waiter *wait_table_find(const struct wait_table *table, const struct task_struct *task)
{
	struct waiter *first = wait_table_first_slot(table, task);

	for (struct waiter *slot = first; slot < first + WAIT_TABLE_REACH; slot++)
		if (READ_ONCE(slot->task) == task)
			return slot;
	return NULL;
}

/* Two CPUs that claim for one task meet at the same slot, unless an earlier one is freed between them. */
struct waiter *wait_table_claim_slowly(struct wait_table *table, struct task_struct *task)
{
	struct waiter *first = wait_table_first_slot(table, task), *known = wait_table_find(table, task);

	if (known)
		return known;
	for (struct waiter *slot = first; slot < first + WAIT_TABLE_REACH; slot++) {
		const struct task_struct *owner = READ_ONCE(slot->task) ?: cmpxchg(&slot->task, NULL, task);

		if (!owner || owner == task)
			return slot;
	}
	WRITE_ONCE(table->overflow_ns, ktime_get_mono_fast_ns());
	return NULL;
}

void wait_table_release(struct wait_table *table, const struct task_struct *task)
{
	for (struct waiter *slot; (slot = wait_table_find(table, task));) {
		memset_after(slot, 0, task);
		/* The next owner must find zeros. Pairs with the cmpxchg() that claims it. */
		smp_store_release(&slot->task, NULL);
	}
}
