/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KSTROBE_ARCH_ARM64_H
#define KSTROBE_ARCH_ARM64_H

#define ARCH_RED_ZONE_BYTES 0
#define ARCH_LINK_REGISTER  30
#define ARCH_REGISTERS	    33

static inline unsigned long arch_user_thread_pointer(struct task_struct *task, struct pt_regs *regs)
{
	return task == current ? read_sysreg(tpidr_el0) : task->thread.uw.tp_value;
}

static inline unsigned long arch_tls_vector_pointer(unsigned long thread_pointer)
{
	return thread_pointer;
}

static inline unsigned int arch_user_register_count(struct pt_regs *regs)
{
	return ARRAY_SIZE(regs->regs) + 1;
}

static inline struct signal_context arch_signal_context(struct pt_regs *regs)
{
	return NATIVE_SIGNAL_CONTEXT;
}

static inline bool arch_copy_from_user(void *to, unsigned long address, unsigned long bytes)
{
	const void __user *pointer = (const void __user *)address;
	bool copied;

	pagefault_disable();
	copied = access_ok(pointer, bytes) && !raw_copy_from_user(to, pointer, bytes);
	pagefault_enable();
	return copied;
}

static inline bool arch_had_interrupts_on(struct pt_regs *regs)
{
	return interrupts_enabled(regs);
}

/* 32-bit Arm code has no one frame layout. */
static __always_inline unsigned int arch_user_word_bytes(struct pt_regs *regs)
{
	return compat_user_mode(regs) ? 0 : 8;
}

/* Tags and pointer authentication codes lie above these bits. */
static __always_inline unsigned long arch_user_address_mask(void)
{
	return TASK_SIZE_64 - 1;
}

static __always_inline unsigned long arch_user_frame_pointer(struct pt_regs *regs)
{
	return untagged_addr((unsigned long)regs->regs[29]);
}

static __always_inline bool arch_user_open(unsigned long address)
{
	pagefault_disable();
	return true;
}

static __always_inline void arch_user_close(void)
{
	pagefault_enable();
}

static __always_inline bool arch_read_user_frame(unsigned long address, unsigned int word_bytes,
						 struct user_frame *frame)
{
	const void __user *pointer = (const void __user *)address;

	if (!access_ok(pointer, sizeof(*frame)) || raw_copy_from_user(frame, pointer, sizeof(*frame)))
		return false;
	frame->caller = untagged_addr(frame->caller);
	frame->return_address &= arch_user_address_mask();
	return true;
}

static __always_inline bool arch_read_user_word(unsigned long address, u64 *word)
{
	const void __user *pointer = (const void __user *)address;

	return access_ok(pointer, sizeof(*word)) && !raw_copy_from_user(word, pointer, sizeof(*word));
}

#endif
