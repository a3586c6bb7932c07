/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KSTROBE_SWITCH_REASON_H
#define KSTROBE_SWITCH_REASON_H

#include <linux/sched.h>
#include <uapi/kstrobe.h>

/* Why @task leaves the CPU, or has left it, as a KSTROBE_SWITCH_ value. */
static inline u32 switch_reason(bool preempted, const struct task_struct *task, unsigned int state)
{
	if (preempted || state == TASK_RUNNING)
		return KSTROBE_SWITCH_PREEMPTED;
	if (state & TASK_DEAD)
		return KSTROBE_SWITCH_EXIT;
	if ((state & (__TASK_STOPPED | __TASK_TRACED | TASK_PARKED | TASK_FROZEN)) || task->frozen)
		return KSTROBE_SWITCH_STOPPED;
	if (task->in_iowait)
		return KSTROBE_SWITCH_IO;
	if (state & (TASK_INTERRUPTIBLE | TASK_NOLOAD))
		return KSTROBE_SWITCH_SLEEP;
	return KSTROBE_SWITCH_BLOCKED;
}

#endif
