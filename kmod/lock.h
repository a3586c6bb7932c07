/* SPDX-License-Identifier: GPL-2.0 */
/* Which lock a wait is for. For the sample path. */
#ifndef KSTROBE_LOCK_H
#define KSTROBE_LOCK_H

#include "capture.h"
#include "wait_table.h"

/* The futex that @task sleeps on, or has just been woken from, or 0. It must not be running. */
unsigned long lock_find_futex(struct task_struct *task);

/* Fills in the lock's part of @details. */
void lock_describe(const struct capture *capture, const struct task_struct *task, const struct lock_wait *wait,
		   struct kstrobe_wait *details);

#endif
