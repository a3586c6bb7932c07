// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "arch/arch.h"
#include "stack_copy.h"
#include "stack_repair.h"

/* A thread's control block lies at the top of its stack. Further off than this, it belongs to another. */
#define MAX_THREAD_STACK_BYTES SZ_64M
/* Of a stack whose top we cannot find, such as a coroutine's. */
#define UNKNOWN_STACK_BYTES SZ_32K
/* Above the last of a whole chain of frames, for a first function that has no frame pointer. */
#define FIRST_FRAME_BYTES 512
/* How far below an alternate stack's top the kernel's signal frame can begin. */
#define MAX_SIGNAL_FRAME_BYTES SZ_16K

static bool read_word(struct pt_regs *regs, unsigned long address, unsigned long *word)
{
	*word = 0;
	return arch_copy_from_user(word, address, arch_user_word_bytes(regs));
}

static unsigned long end_of_readable(struct pt_regs *regs, unsigned long sp)
{
	unsigned long end = PAGE_ALIGN(sp + 1), word;

	while (end - sp < UNKNOWN_STACK_BYTES && read_word(regs, end, &word))
		end += PAGE_SIZE;
	return end;
}

/* @last_frame ends a whole chain of frame pointers, or is 0. */
static unsigned long find_top(struct task_struct *task, struct pt_regs *regs, unsigned long sp,
			      unsigned long last_frame)
{
	unsigned long thread_pointer = arch_user_thread_pointer(task, regs);

	if (current->mm->start_stack - sp < MAIN_STACK_BYTES)
		return current->mm->start_stack;
	if (thread_pointer - sp < MAX_THREAD_STACK_BYTES)
		return thread_pointer;
	if (last_frame - sp < KSTROBE_MAX_STACK_BYTES)
		return last_frame + FIRST_FRAME_BYTES;
	return end_of_readable(regs, sp);
}

static struct stack_range range_between(unsigned long sp, unsigned long top, u32 max_bytes)
{
	unsigned long start = ALIGN_DOWN(sp - ARCH_RED_ZONE_BYTES, 8);

	return (struct stack_range){ start, ALIGN(min_t(unsigned long, top - start, max_bytes), 8) };
}

/* The outermost signal frame on an alternate stack names that stack, which is how it can be found. Returns 0 if not. */
static unsigned long find_interrupted_sp(struct task_struct *task, struct pt_regs *regs, unsigned long sp,
					 unsigned long top)
{
	struct signal_context layout = arch_signal_context(regs);
	unsigned long context = ALIGN_DOWN(top, 16) - layout.misalignment, word;

	for (context -= ALIGN(layout.sp, 16); context > sp && top - context < MAX_SIGNAL_FRAME_BYTES; context -= 16) {
		if (!read_word(regs, context + layout.stack_start, &word))
			break;
		if (word == task->sas_ss_sp && read_word(regs, context + layout.stack_bytes, &word) &&
		    word == task->sas_ss_size)
			return read_word(regs, context + layout.sp, &word) ? word : 0;
	}
	return 0;
}

static u32 registers_bytes(struct pt_regs *regs)
{
	return sizeof(struct kstrobe_registers) + arch_user_register_count(regs) * sizeof(u64);
}

static u32 range_bytes(struct stack_range range)
{
	return range.bytes ? sizeof(struct kstrobe_stack) + range.bytes : 0;
}

void stack_copy_plan(struct stack_copy *copy, struct task_struct *task, struct pt_regs *regs,
		     const struct stack *walked)
{
	unsigned long sp = user_stack_pointer(regs);

	*copy = (struct stack_copy){ .task = task, .regs = regs };
	if (!arch_user_word_bytes(regs))
		return;

	if (unlikely(sp - task->sas_ss_sp < task->sas_ss_size)) {
		unsigned long top = task->sas_ss_sp + task->sas_ss_size;
		unsigned long interrupted_sp = find_interrupted_sp(task, regs, sp, top);

		copy->own = range_between(sp, top, KSTROBE_MAX_STACK_BYTES / 2);
		if (interrupted_sp)
			copy->interrupted = range_between(interrupted_sp, find_top(task, regs, interrupted_sp, 0),
							  KSTROBE_MAX_STACK_BYTES - copy->own.bytes);
	} else {
		copy->own = range_between(sp, find_top(task, regs, sp, walked->flags ? 0 : walked->last_frame),
					  KSTROBE_MAX_STACK_BYTES);
	}
	copy->bytes = registers_bytes(regs) + range_bytes(copy->own) + range_bytes(copy->interrupted);
}

/* Page by page, since large buffers leave pages of a stack untouched, with frames above them. */
static void *write_range(const struct stack_copy *copy, void *to, u32 type, struct stack_range range)
{
	struct kstrobe_stack *stack = to;
	u8 *bytes = (u8 *)(stack + 1);

	if (!range.bytes)
		return to;
	*stack = (struct kstrobe_stack){ { range_bytes(range), type }, range.start };

	for (u32 done = 0, piece; done < range.bytes; done += piece) {
		piece = min_t(u32, range.bytes - done, PAGE_SIZE - offset_in_page(range.start + done));
		if (!arch_copy_from_user(bytes + done, range.start + done, piece))
			memset(bytes + done, 0, piece);
	}
	if (unlikely(stack_needs_repair(copy->task)))
		stack_repair_copy(copy->task, copy->regs, range.start, bytes, range.bytes);
	return bytes + range.bytes;
}

void stack_copy_write(const struct stack_copy *copy, void *to)
{
	struct kstrobe_registers *registers = to;

	*registers = (struct kstrobe_registers){ { registers_bytes(copy->regs), KSTROBE_SECTION_REGISTERS } };
	registers->machine = arch_save_user_registers(copy->regs, (u64 *)(registers + 1));
	if (ARCH_LINK_REGISTER && unlikely(stack_needs_repair(copy->task)))
		((u64 *)(registers + 1))[ARCH_LINK_REGISTER] = stack_repair_link_register(copy->task, copy->regs);

	to = write_range(copy, to + registers_bytes(copy->regs), KSTROBE_SECTION_STACK, copy->own);
	write_range(copy, to, KSTROBE_SECTION_INTERRUPTED_STACK, copy->interrupted);
}
