/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring has one reader, in userspace, and its writers are all on one CPU with preemption off. They may interrupt
 * each other (task, IRQ, NMI), so they reserve with a CPU-local compare-and-swap, and only the outermost publishes.
 * tests/model/ring.pml follows this protocol step by step, and must change with it.
 */
#ifndef KSTROBE_RING_H
#define KSTROBE_RING_H

#include <asm/local.h>
#include <linux/irq_work.h>
#include <linux/mm_types.h>
#include <linux/poll.h>
#include <uapi/kstrobe.h>

struct ring {
	local_t head;	 /* reserved up to here */
	local_t writers; /* how many are between reserve and commit */
	u64 published;	 /* our own copy of control->head */
	u64 tail;	 /* the last plausible value of control->tail */
	u64 next_wakeup; /* the head at which to see whether to wake the reader */
	u8 *data;	 /* mapped twice in a row */
	u32 bytes;
	struct kstrobe_ring_control *control;
	atomic64_t bad_tails;
	struct page **pages; /* those of data, so each is there twice */
	struct irq_work *wakeup;
};

/*
 * @bytes is a power of two, and whole pages. @wakeup is queued after each eighth of them that leaves a quarter unread.
 * All rings together may take an eighth of the machine's memory.
 */
struct ring *ring_create(u32 bytes, int node, struct irq_work *wakeup);
/* All writers must have finished. Takes NULL. */
void ring_destroy(struct ring *ring);

/*
 * Returns room for @size bytes, a multiple of 8, which ring_commit() must follow. If there is none, returns NULL and
 * sets @cause to a KSTROBE_LOSS_ value.
 */
void *ring_reserve(struct ring *ring, u32 size, unsigned int *cause);
void ring_commit(struct ring *ring);

/* Whether @size bytes would fit now. For the ring's CPU. */
bool ring_has_room(struct ring *ring, u32 size);

/* With @eager, any unread byte makes the ring readable. */
__poll_t ring_poll(struct ring *ring, bool eager);

int ring_map_control(struct ring *ring, struct vm_area_struct *vma);
int ring_map_data(struct ring *ring, struct vm_area_struct *vma);

#endif
