// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/rethook.h>
#include <asm/unwind.h>
#include <uapi/kstrobe.h>

#include "arch/arch.h"
#include "compat/compat.h"

/*
 * An interrupt has come as a probe's trampoline was taking registers from the stack, and the frame pointer still
 * leads to them. The unwinder that follows frame pointers would print a warning.
 */
static __always_inline bool is_leaving_trampoline(struct unwind_state *state)
{
	const struct pt_regs *regs =
		IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER) ? unwind_get_entry_regs(state, NULL) : NULL;

	return regs && (regs->bp & 1) && regs->sp - regs->bp < offsetof(struct pt_regs, bp);
}

/* Returns whether it has stopped at an interrupt, which it does only if @cause_only. */
static __always_inline bool follow(struct unwind_state *state, struct stack *stack, bool cause_only)
{
	for (; !unwind_done(state); unwind_next_frame(state)) {
		struct pt_regs *regs = cause_only ? unwind_get_entry_regs(state, NULL) : NULL;
		unsigned long address = unwind_get_return_address(state);

		/* A system call leaves registers too, with its number in them. */
		if (regs && (!user_mode(regs) || (long)regs->orig_ax < 0))
			return true;
		/* The registers of user mode have no return address, and end the stack. */
		if (!address)
			break;
		if (!stack->count && within_module(address, THIS_MODULE))
			continue;
		if (stack->count == stack->limit) {
			stack->flags = KSTROBE_SAMPLE_KERNEL_TRUNCATED;
			return false;
		}
		stack->frames[stack->count++] = address;
		if (unlikely(is_leaving_trampoline(state))) {
			stack->flags = KSTROBE_SAMPLE_KERNEL_INCOMPLETE;
			return false;
		}
	}

	if (unwind_error(state))
		stack->flags = KSTROBE_SAMPLE_KERNEL_INCOMPLETE;
	return false;
}

void arch_walk_kernel_stack(struct pt_regs *regs, struct stack *stack)
{
	struct unwind_state state;

	if (regs && (regs->flags & X86_EFLAGS_FIXED)) {
		/* The unwinder skips the interrupted address. */
		stack->frames[stack->count++] = regs->ip;
		unwind_start(&state, current, regs, NULL);
	} else {
		/* Software events make up their registers, and only the stack pointer is of use. */
		unwind_start(&state, current, NULL, regs ? (unsigned long *)regs->sp : NULL);
	}
	follow(&state, stack, false);
}

void arch_make_caller_regs(struct pt_regs *regs, const void *function, const void *local)
{
	*regs = (struct pt_regs){ .sp = (unsigned long)local, .cs = __KERNEL_CS };
}

/* The unwinder will not pass a return probe, whoever's it is, of another task that wants a CPU. Some kernels warn. */
static bool has_hidden_callers(struct task_struct *task)
{
#ifdef CONFIG_RETHOOK
	return !llist_empty(&task->rethooks) && task_is_runnable(task);
#else
	return false;
#endif
}

void arch_walk_off_cpu_stack(struct task_struct *task, struct stack *stack)
{
	struct unwind_state state;

	if (unlikely(has_hidden_callers(task))) {
		stack->flags = KSTROBE_SAMPLE_KERNEL_INCOMPLETE;
		return;
	}
	unwind_start(&state, task, NULL, NULL);
	follow(&state, stack, false);
}

bool arch_walk_cause(struct stack *stack)
{
	struct unwind_state state;

	unwind_start(&state, current, NULL, NULL);
	return follow(&state, stack, !in_task()) || in_hardirq();
}

unsigned long arch_unwalked_kernel_caller(struct pt_regs *regs)
{
#ifdef CONFIG_UNWINDER_FRAME_POINTER
	unsigned long caller = READ_ONCE_NOCHECK(*(unsigned long *)regs->sp);
#ifdef CONFIG_RETHOOK
	struct rethook_node *hook;

	/* Each return probe on this call has put a trampoline there. The first has what it replaced. */
	llist_for_each_entry(hook, current->rethooks.first, llist) {
		if (hook->frame != regs->sp)
			break;
		caller = hook->ret_addr;
	}
#endif
	return caller;
#else
	return 0;
#endif
}

#define AT(name) offsetof(struct pt_regs, name)

unsigned long arch_register(struct pt_regs *regs, unsigned int number)
{
	static const u8 wide[ARCH_REGISTERS] = { AT(ax),  AT(dx),  AT(cx),  AT(bx),  AT(si),  AT(di),
						 AT(bp),  AT(sp),  AT(r8),  AT(r9),  AT(r10), AT(r11),
						 AT(r12), AT(r13), AT(r14), AT(r15), AT(ip) };
	static const u8 narrow[] = { AT(ax), AT(cx), AT(dx), AT(bx), AT(sp), AT(bp), AT(si), AT(di), AT(ip) };

	if (likely(!user_mode(regs) || user_64bit_mode(regs)))
		return *(unsigned long *)((void *)regs + wide[number]);
	return number < ARRAY_SIZE(narrow) ? *(u32 *)((void *)regs + narrow[number]) : 0;
}

u32 arch_save_user_registers(struct pt_regs *regs, u64 *to)
{
	if (user_64bit_mode(regs)) {
		const u64 values[] = { regs->ax,  regs->dx,  regs->cx,	regs->bx, regs->si,  regs->di,
				       regs->bp,  regs->sp,  regs->r8,	regs->r9, regs->r10, regs->r11,
				       regs->r12, regs->r13, regs->r14, regs->r15 };

		memcpy(to, values, sizeof(values));
		return KSTROBE_MACHINE_X86_64;
	} else {
		const u32 values[] = { regs->ax, regs->cx, regs->dx, regs->bx, regs->sp, regs->bp, regs->si, regs->di };

		for (size_t i = 0; i < ARRAY_SIZE(values); i++)
			to[i] = values[i];
		return KSTROBE_MACHINE_X86_32;
	}
}
