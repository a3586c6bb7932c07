// SPDX-License-Identifier: GPL-2.0
#include <linux/uprobes.h>

#include "arch/arch.h"
#include "stack_repair.h"

/* Goes outwards along the kernel's list of probed calls, and along the chain of frame records beside it. */
struct cursor {
	unsigned int word_bytes;
	unsigned long sp;
	const void *next_call;
	unsigned int calls_read;
	unsigned long record, next_record; /* the first is the last one within the call, or 0 */
	u32 frame;			   /* the index of its return address in a walk */

	unsigned long entry_sp, return_address; /* of the call */
};

#ifdef CONFIG_UPROBES
/*
 * The kernel frees an element before it unlinks it, and a sample can come in between. So the list is read like user
 * memory: without faults, for a bounded time, and believing only what fits the stack.
 */
static const void *first_call(const struct task_struct *task)
{
	const struct uprobe_task *state = stack_needs_repair(task);
	struct return_instance *first;

	return state && !get_kernel_nofault(first, &state->return_instances) ? first : NULL;
}

static bool next_call(struct cursor *cursor)
{
	struct return_instance call;

	while (cursor->next_call && cursor->calls_read++ < MAX_URETPROBE_DEPTH &&
	       !copy_from_kernel_nofault(&call, cursor->next_call, sizeof(call))) {
		cursor->next_call = call.next;
		cursor->entry_sp = call.stack;
		cursor->return_address = call.orig_ret_vaddr & arch_user_address_mask();
		/* Those below have returned, or were left by a jump. */
		if (call.stack >= cursor->sp && call.stack <= arch_user_address_mask())
			return true;
	}
	return false;
}
#else
static const void *first_call(const struct task_struct *task)
{
	return NULL;
}

static bool next_call(struct cursor *cursor)
{
	return false;
}
#endif

static struct cursor cursor_begin(const struct task_struct *task, struct pt_regs *regs)
{
	unsigned int word_bytes = arch_user_word_bytes(regs);

	return (struct cursor){
		.word_bytes = word_bytes,
		.sp = user_stack_pointer(regs),
		.next_call = word_bytes ? first_call(task) : NULL,
		.next_record = arch_user_frame_pointer(regs),
	};
}

/* Returns where the call's last frame record has its return address, or 0. It follows at most @limit in all. */
static unsigned long find_record(struct cursor *cursor, u32 limit)
{
	while (cursor->frame < limit && cursor->next_record >= cursor->sp && cursor->next_record > cursor->record &&
	       cursor->next_record < cursor->entry_sp) {
		cursor->record = cursor->next_record;
		cursor->frame++;
		cursor->next_record = 0;
		if (!arch_copy_from_user(&cursor->next_record, cursor->record, cursor->word_bytes))
			cursor->next_record = 0;
	}
	return cursor->record ? cursor->record + cursor->word_bytes : 0;
}

void stack_repair_frames(struct task_struct *task, struct pt_regs *regs, struct stack *stack)
{
	struct cursor cursor = cursor_begin(task, regs);

	while (next_call(&cursor)) {
		unsigned long place = find_record(&cursor, stack->count);

		if (place && (ARCH_LINK_REGISTER || place == cursor.entry_sp) && cursor.frame < stack->count &&
		    stack_may_be_trampoline(stack->frames[cursor.frame]))
			stack->frames[cursor.frame] = cursor.return_address;
	}
}

void stack_repair_copy(struct task_struct *task, struct pt_regs *regs, unsigned long start, u8 *copy, u32 bytes)
{
	struct cursor cursor = cursor_begin(task, regs);

	while (next_call(&cursor)) {
		unsigned long place = ARCH_LINK_REGISTER ? find_record(&cursor, bytes / 16) : cursor.entry_sp;
		unsigned long offset = place - start, word = 0;

		if (offset >= bytes || bytes - offset < cursor.word_bytes)
			continue;
		memcpy(&word, copy + offset, cursor.word_bytes);
		if (stack_may_be_trampoline(word & arch_user_address_mask()))
			memcpy(copy + offset, &cursor.return_address, cursor.word_bytes);
	}
}

unsigned long stack_read_caller(struct pt_regs *regs)
{
	unsigned int word_bytes = arch_user_word_bytes(regs);
	unsigned long caller = 0;

	if (!word_bytes)
		return 0;
	if (ARCH_LINK_REGISTER)
		return arch_register(regs, ARCH_LINK_REGISTER) & arch_user_address_mask();
	return arch_copy_from_user(&caller, user_stack_pointer(regs), word_bytes) ? caller : 0;
}

static unsigned long repair_caller(struct task_struct *task, struct pt_regs *regs, bool may_have_frame)
{
	unsigned long caller = stack_read_caller(regs);
	struct cursor cursor = cursor_begin(task, regs);

	if (stack_may_be_trampoline(caller) && next_call(&cursor) && (may_have_frame || cursor.entry_sp == cursor.sp))
		return cursor.return_address;
	return caller;
}

unsigned long stack_repair_caller(struct task_struct *task, struct pt_regs *regs)
{
	return repair_caller(task, regs, false);
}

unsigned long stack_repair_link_register(struct task_struct *task, struct pt_regs *regs)
{
	return repair_caller(task, regs, true);
}
