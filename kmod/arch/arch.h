/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each architecture provides to the sample path. Its header defines these, inline:
 *
 *   arch_had_interrupts_on(regs)
 *   arch_user_word_bytes(regs)      8 or 4, or 0 if the task's frames cannot be followed
 *   arch_user_frame_pointer(regs)
 *   arch_user_thread_pointer(task, regs)
 *   arch_tls_vector_pointer(thread_pointer)    where glibc keeps the address of a thread's vector of TLS blocks
 *   arch_user_register_count(regs)
 *   arch_signal_context(regs)
 *   arch_copy_from_user(to, address, bytes)    without page faults; false unless it copied all
 *   ARCH_RED_ZONE_BYTES             what a function may use below the stack pointer
 *   ARCH_LINK_REGISTER              its DWARF number, or 0 if a call pushes its return address
 *   ARCH_REGISTERS                  DWARF numbers are below this
 *   arch_user_address_mask()        the bits that a user address may have
 *   arch_user_open(address)         makes user memory readable without page faults, if that is safe now and
 *                                   the address is worth trying; no function may be called until
 *   arch_user_close()
 *   arch_read_user_frame(address, word_bytes, frame)    between the two; false if it is not in memory
 *   arch_read_user_word(address, word)                  the same; the address is aligned, and within the mask
 */
#ifndef KSTROBE_ARCH_H
#define KSTROBE_ARCH_H

#include <linux/ptrace.h>
#include <linux/signal.h>
#include <linux/uaccess.h>
#include <asm/sigcontext.h>
#include <asm/ucontext.h>

#include "stack.h"

struct user_frame {
	unsigned long caller;
	unsigned long return_address;
};

/* Offsets in the ucontext of a signal frame. */
struct signal_context {
	u16 stack_start, stack_bytes, sp;
	u16 misalignment; /* it begins this far below a multiple of 16 */
};

#define NATIVE_SIGNAL_CONTEXT                                                  \
	((struct signal_context){ offsetof(struct ucontext, uc_stack.ss_sp),   \
				  offsetof(struct ucontext, uc_stack.ss_size), \
				  offsetof(struct ucontext, uc_mcontext.sp) })

/* Walks the current task's kernel stack from @regs or, without them, from the call into this module. */
void arch_walk_kernel_stack(struct pt_regs *regs, struct stack *stack);

/* Makes up registers from which that walk starts at the caller of @function, which is running and has @local. */
void arch_make_caller_regs(struct pt_regs *regs, const void *function, const void *local);

/* Walks the kernel stack of a task that is off the CPU, and that the caller keeps from running. */
void arch_walk_off_cpu_stack(struct task_struct *task, struct stack *stack);

/* From the call into this module. If an interrupt led there, it returns true and leaves out what was interrupted. */
bool arch_walk_cause(struct stack *stack);

/* At a function's entry: its caller, if arch_walk_kernel_stack() leaves that out, and else 0. */
unsigned long arch_unwalked_kernel_caller(struct pt_regs *regs);

/* By its DWARF number, in the mode of @regs. One that this mode lacks is 0. */
unsigned long arch_register(struct pt_regs *regs, unsigned int number);

/* Returns a KSTROBE_MACHINE_ value. Only for a task whose frames can be followed. */
u32 arch_save_user_registers(struct pt_regs *regs, u64 *to);

#ifdef CONFIG_X86_64
#include "arch/x86_64.h"
#else
#include "arch/arm64.h"
#endif

#endif
