/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What probes remember of each thread. A thread claims its own row, by compare-and-swap, and it alone uses it. The row
 * is given up when the task is freed.
 */
#ifndef KSTROBE_PROBE_THREADS_H
#define KSTROBE_PROBE_THREADS_H

#include <linux/sched.h>

#include "probe_request.h"
#include "tracepoint.h"

/* Twice the kernel's limit on probed calls in progress, since a function may have several probes. */
#define MAX_OPEN_CALLS 128

/* What a probe with _PAIR notes at an entry. */
struct call {
	u64 start_ns;
	u64 values[MAX_ENTRY_VALUES];
};

struct open_calls {
	struct rcu_head rcu;
	u32 count;
	struct open_call {
		u16 probe;	  /* its index */
		bool is_jumping;  /* between a KSTROBE_EXIT_JUMP and its arrival */
		u32 caller;	  /* the lower half of the return address, for a probe with exits */
		unsigned long sp; /* at the entry */
		struct call call;
	} calls[MAX_OPEN_CALLS]; /* innermost last */
};

struct thread_row {
	struct task_struct *task; /* only compared; NULL if the row is free, and then all is zero */
	struct open_calls *open;  /* of user functions */
	u64 slots[KSTROBE_THREAD_SLOTS];
};

struct thread_table {
	struct thread_row *rows;
	unsigned int bits;
	struct hook on_free;
};

/* Both may be called again. Before the second, all handlers must have ended. */
int thread_table_init(struct thread_table *table);
void thread_table_deinit(struct thread_table *table);

/* For any context. NULL if @task has no row. */
struct thread_row *thread_table_find(const struct thread_table *table, const struct task_struct *task);
/* The current task's row, or NULL if there is no room. Interrupts are off. */
struct thread_row *thread_table_claim(struct thread_table *table);

/* Notes a call. @is_chained if a tail call led to it from a probed function. Returns false if there is no room. */
bool open_calls_push(struct open_calls *open, const struct open_call *call, bool is_chained);
/* Takes out the innermost call of @probe's that began at @sp, if there is one. */
bool open_calls_pop(struct open_calls *open, u32 probe, unsigned long sp, struct open_call *call);

/* Whether a call that begins at @sp is not simply within the last one. */
static inline bool open_calls_reach(const struct open_calls *open, unsigned long sp)
{
	return open->count && open->calls[open->count - 1].sp <= sp;
}

#endif
