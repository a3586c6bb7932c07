/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a source remembers of each thread, since a module has no task-local storage. Any CPU may claim a slot, by
 * compare-and-swap. What is in a slot belongs to whoever moves its task: the CPU that switches it in or out, the waker,
 * or a flush that holds its pi_lock. The few races between those are named where they arise.
 */
#ifndef KSTROBE_WAIT_TABLE_H
#define KSTROBE_WAIT_TABLE_H

#include <linux/hash.h>
#include <linux/sched.h>

#include "pacer.h"

/* A task lies within this many slots of its first. */
#define WAIT_TABLE_REACH 16

struct lock_wait {
	void *lock; /* NULL if there is none */
	u64 since_ns;
	unsigned int flags; /* the tracepoint's */
};

/* A free slot is all zeros, and so is what a new one holds. */
struct waiter {
	struct task_struct *task; /* only compared */
	union {
		struct {
			u64 left_ns; /* 0 before its first switch, and WAITER_RUNS while it has a CPU */
			u64 woken_ns;
			struct stratum stratum;
			u64 wakeup_id, wakeup_weight; /* if its wake-up was picked */
			u32 waker_tid;
			u32 reason;
		};
		struct lock_wait contention;
	};
};

#define WAITER_RUNS U64_MAX

struct wait_table {
	struct waiter *slots;
	unsigned int bits;
	u64 overflow_ns; /* when a task last found no slot, or 0 */
};

/* Of a table's index, so that it has room for several times the threads that there are now. */
unsigned int wait_table_bits(void);

int wait_table_init(struct wait_table *table);
/* The sample path must have ended. May be called again. */
void wait_table_deinit(struct wait_table *table);

/* These are for any context. Both return NULL if the task has no slot. */
struct waiter *wait_table_find(const struct wait_table *table, const struct task_struct *task);
struct waiter *wait_table_claim_slowly(struct wait_table *table, struct task_struct *task);

static inline struct waiter *wait_table_first_slot(const struct wait_table *table, const struct task_struct *task)
{
	return &table->slots[hash_ptr(task, table->bits)];
}

/* Finds the task's slot, or else gives it one if it can. */
static inline struct waiter *wait_table_claim(struct wait_table *table, struct task_struct *task)
{
	struct waiter *first = wait_table_first_slot(table, task);

	return likely(READ_ONCE(first->task) == task) ? first : wait_table_claim_slowly(table, task);
}

void wait_table_release(struct wait_table *table, const struct task_struct *task);

#endif
