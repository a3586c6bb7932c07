/* SPDX-License-Identifier: GPL-2.0 */
/* Gives older kernels the interfaces of newer ones. No other file knows which kernel it is built for. */
#ifndef KSTROBE_COMPAT_H
#define KSTROBE_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/sched.h>

#include "probes.h"

#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer, enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_INODE_GET_MTIME
static inline struct timespec64 inode_get_mtime(const struct inode *inode)
{
	return inode->i_mtime;
}
#endif

/* get_file_rcu() without its retry, which drops a reference, as not every context may. */
static inline bool file_try_get(struct file *file)
{
#ifdef HAVE_FILE_REF
	return file_ref_get(&file->f_ref);
#else
	return atomic_long_inc_not_zero(&file->f_count);
#endif
}

#ifndef HAVE_TASK_IS_RUNNABLE
static inline bool task_is_runnable(struct task_struct *task)
{
	return READ_ONCE(task->on_rq);
}
#endif

/* Once it returns false, all that the task wrote while it ran can be seen. */
static inline bool task_is_on_cpu(struct task_struct *task)
{
#ifdef CONFIG_SMP
	/* Pairs with the release in the scheduler's finish_task(). */
	return smp_load_acquire(&task->on_cpu);
#else
	return task == current;
#endif
}

#ifndef HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, unsigned long set, unsigned long clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#endif
