// SPDX-License-Identifier: GPL-2.0
#include <linux/kallsyms.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>
#include <asm/unistd.h>
#include <trace/events/lock.h>
#include <uapi/linux/audit.h>
#include <uapi/linux/futex.h>

#include "lock.h"
#include "stack_user.h"

/* The same on x86 and Arm. */
#define NR_FUTEX_32	   240
#define NR_FUTEX_32_TIME64 422

static bool is_futex_call(struct task_struct *task, int number)
{
	if (syscall_get_arch(task) & __AUDIT_ARCH_64BIT)
		return number == __NR_futex;
	return number == NR_FUTEX_32 || number == NR_FUTEX_32_TIME64;
}

unsigned long lock_find_futex(struct task_struct *task)
{
	struct pt_regs *regs = task_pt_regs(task);
	unsigned long arguments[6];

	if (!stack_user_exists(task) || !is_futex_call(task, syscall_get_nr(task, regs)))
		return 0;

	syscall_get_arguments(task, regs, arguments);
	switch ((int)arguments[1] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		return arguments[0];
	default:
		return 0;
	}
}

static u16 kind_of(unsigned int flags)
{
	bool has_sides = flags & (LCB_F_READ | LCB_F_WRITE);

	if (flags & LCB_F_MUTEX)
		return KSTROBE_LOCK_MUTEX;
	if (flags & LCB_F_PERCPU)
		return KSTROBE_LOCK_PERCPU_RWSEM;
	if (flags & LCB_F_SPIN)
		return has_sides ? KSTROBE_LOCK_RWLOCK : KSTROBE_LOCK_SPINLOCK;
	if (has_sides)
		return KSTROBE_LOCK_RWSEM;
	return flags & LCB_F_RT ? KSTROBE_LOCK_RT_MUTEX : KSTROBE_LOCK_SEMAPHORE;
}

/* kallsyms takes no lock. Without a symbol it prints the address, which must not get out. */
static noinline void name_by_symbol(const void *lock, char *name, size_t bytes)
{
	char text[KSYM_SYMBOL_LEN];

	sprint_symbol(text, (unsigned long)lock);
	if (str_has_prefix(text, "0x"))
		return;
	*(strstr(text, "+0x0/") ?: strchrnul(text, '/')) = '\0';
	strscpy(name, text, bytes);
}

void lock_describe(const struct capture *capture, const struct task_struct *task, const struct lock_wait *wait,
		   struct kstrobe_wait *details)
{
	details->lock_kind = kind_of(wait->flags);
	details->lock = siphash_1u64((unsigned long)wait->lock, &capture->lock_secret);
	if (task->mm && wait->lock == &task->mm->mmap_lock)
		strscpy(details->lock_name, "mmap_lock", sizeof(details->lock_name));
	else
		name_by_symbol(wait->lock, details->lock_name, sizeof(details->lock_name));
}
