/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KSTROBE_ARCH_X86_64_H
#define KSTROBE_ARCH_X86_64_H

#include <linux/nospec.h>
#include <asm/desc.h>

#define ARCH_RED_ZONE_BYTES 128
#define ARCH_LINK_REGISTER  0
#define ARCH_REGISTERS	    17

static inline unsigned long arch_user_thread_pointer(struct task_struct *task, struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? task->thread.fsbase : get_desc_base(&task->thread.tls_array[0]);
}

static inline unsigned long arch_tls_vector_pointer(unsigned long thread_pointer)
{
	return thread_pointer + sizeof(u64);
}

static inline unsigned int arch_user_register_count(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? 16 : 8;
}

/* The 32-bit one is struct ucontext_ia32, which only handlers with SA_SIGINFO get. */
static inline struct signal_context arch_signal_context(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? NATIVE_SIGNAL_CONTEXT : (struct signal_context){ 8, 16, 48, 4 };
}

static inline bool arch_copy_from_user(void *to, unsigned long address, unsigned long bytes)
{
	/* Newer kernels leave the check for non-canonical addresses to a fault, which warns. */
	if (address >= TASK_SIZE_MAX)
		return false;
	/* The program chose it, so even a mispredicted read must stay out of the kernel. */
	return !copy_from_user_nmi(to, (const void __user *)array_index_nospec(address, TASK_SIZE_MAX), bytes);
}

static inline bool arch_had_interrupts_on(struct pt_regs *regs)
{
	return regs->flags & X86_EFLAGS_IF;
}

static __always_inline unsigned int arch_user_word_bytes(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? 8 : 4;
}

static __always_inline unsigned long arch_user_frame_pointer(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? regs->bp : (u32)regs->bp;
}

/*
 * Stacks above 47 bits must be asked for, and are not followed. The last page below that is never mapped, so a frame
 * that straddles the limit faults on its first word, before the second, non-canonical one is read.
 */
static __always_inline unsigned long arch_user_address_mask(void)
{
	return BIT(47) - 1;
}

static __always_inline bool arch_user_open(unsigned long address)
{
	const void __user *pointer = (const void __user *)address;
	u8 byte;

	/* This copy alone can check that the loaded page tables are the task's, which they are not during a switch. */
	if (copy_from_user_nmi(&byte, pointer, sizeof(byte)))
		return false;

	pagefault_disable();
	if (user_access_begin(pointer, sizeof(byte)))
		return true;
	pagefault_enable();
	return false;
}

static __always_inline void arch_user_close(void)
{
	user_access_end();
	pagefault_enable();
}

static __always_inline bool arch_read_user_frame(unsigned long address, unsigned int word_bytes,
						 struct user_frame *frame)
{
	if (word_bytes == 8) {
		unsafe_get_user(frame->caller, (u64 __user *)address, fault);
		unsafe_get_user(frame->return_address, (u64 __user *)address + 1, fault);
	} else {
		unsafe_get_user(frame->caller, (u32 __user *)address, fault);
		unsafe_get_user(frame->return_address, (u32 __user *)address + 1, fault);
	}
	return true;

fault:
	return false;
}

static __always_inline bool arch_read_user_word(unsigned long address, u64 *word)
{
	unsafe_get_user(*word, (u64 __user *)address, fault);
	return true;

fault:
	return false;
}

#endif
