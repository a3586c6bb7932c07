// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "probe_threads.h"
#include "wait_table.h"

/* A task lies within this many rows of its first. */
#define REACH 16

struct thread_row *thread_table_find(const struct thread_table *table, const struct task_struct *task)
{
	struct thread_row *first;

	if (!table->rows)
		return NULL;
	first = &table->rows[hash_ptr(task, table->bits)];
	for (struct thread_row *row = first; row < first + REACH; row++)
		if (READ_ONCE(row->task) == task)
			return row;
	return NULL;
}

struct thread_row *thread_table_claim(struct thread_table *table)
{
	struct thread_row *first, *known = thread_table_find(table, current);

	if (likely(known))
		return known;
	first = &table->rows[hash_ptr(current, table->bits)];
	for (struct thread_row *row = first; row < first + REACH; row++) {
		const struct task_struct *owner = READ_ONCE(row->task) ?: cmpxchg(&row->task, NULL, current);

		/* A probe in an NMI may have claimed it for us. */
		if (!owner || owner == current)
			return row;
	}
	return NULL;
}

/* Not at its exit, after which a task still passes many probes. */
static void release_row(void *table, struct task_struct *task)
{
	struct thread_row *row = thread_table_find(table, task);

	if (!row)
		return;
	/* With PREEMPT_RT, kfree() may sleep. */
	if (row->open)
		kfree_rcu(row->open, rcu);
	memset_after(row, 0, task);
	/* The next owner must find zeros. Pairs with the cmpxchg() that claims it. */
	smp_store_release(&row->task, NULL);
}

int thread_table_init(struct thread_table *table)
{
	int err;

	if (table->rows)
		return 0;
	table->bits = wait_table_bits();
	table->rows = kvcalloc(BIT(table->bits) + REACH, sizeof(*table->rows), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!table->rows)
		return -ENOMEM;

	err = hook_attach(&table->on_free, sched_process_free, release_row, table);
	if (err)
		thread_table_deinit(table);
	return err;
}

void thread_table_deinit(struct thread_table *table)
{
	hook_detach(&table->on_free);
	for (unsigned long i = 0; table->rows && i < BIT(table->bits) + REACH; i++)
		kfree(table->rows[i].open);
	kvfree(table->rows);
	table->rows = NULL;
}

/* Calls below @sp were left by a jump or an exception. */
bool open_calls_pop(struct open_calls *open, u32 probe, unsigned long sp, struct open_call *call)
{
	struct open_call *end;

	while (open->count && open->calls[open->count - 1].sp < sp)
		open->count--;

	end = open->calls + open->count;
	for (struct open_call *found = end; found-- > open->calls && found->sp == sp;) {
		if (found->probe != probe)
			continue;
		*call = *found;
		for (; found + 1 < end; found++)
			found[0] = found[1];
		open->count--;
		return true;
	}
	return false;
}

bool open_calls_push(struct open_calls *open, const struct open_call *call, bool is_chained)
{
	struct open_call abandoned;

	/* An earlier call of this probe's at the same depth can still return only if it has led here. */
	while (open_calls_pop(open, is_chained ? KSTROBE_MAX_PROBES : call->probe, call->sp, &abandoned))
		;
	if (open->count == MAX_OPEN_CALLS)
		return false;
	open->calls[open->count++] = *call;
	return true;
}
