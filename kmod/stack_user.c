// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>
#include <uapi/kstrobe.h>

#include "arch/arch.h"
#include "stack_user.h"

/* Callers lie higher than callees, except across a move to another stack, such as a signal handler's. */
#define MAX_STACK_CHANGES 2
#define MIN_STACK_BYTES	  SZ_2K

/* The C library's start-up code may keep no frame pointers, but uses less stack than this before main(). */
#define START_UP_BYTES 384

struct chain {
	unsigned long last; /* the outermost frame that was followed, or 0 */
	bool ends_in_null;
};

static __always_inline bool is_on_another_stack(unsigned long caller, unsigned long callee)
{
	return caller >= PAGE_SIZE && callee - caller >= MIN_STACK_BYTES;
}

/* Calls nothing, since user memory is open. @word_bytes is a constant. A sample spends most in this loop. */
static __always_inline struct chain follow_frames(unsigned long address, unsigned int word_bytes, struct stack *stack)
{
	/* One test for alignment and for range, since reading a non-canonical address warns. */
	unsigned long bad_bits = ~arch_user_address_mask() | (word_bytes - 1);
	const unsigned long good_bits = ~bad_bits;
	unsigned int changes_left = MAX_STACK_CHANGES;
	u64 *end = stack->frames + stack->limit;
	long newest = -(long)stack->limit; /* counted from the end */
	struct chain chain = {};
	struct user_frame frame;

	/* Or each would be worked out again for each frame. */
	OPTIMIZER_HIDE_VAR(bad_bits);
	OPTIMIZER_HIDE_VAR(end);
	while (likely(!(address & bad_bits))) {
		/* The program chose this address, so even a mispredicted read of it must stay out of the kernel. */
		OPTIMIZER_HIDE_VAR(address);
		address &= good_bits;

		if (!arch_read_user_frame(address, word_bytes, &frame) || unlikely(!frame.return_address))
			break;
		if (unlikely(frame.caller <= address)) {
			if (frame.caller == address)
				break;
			chain.ends_in_null = !frame.caller;
			if (!is_on_another_stack(frame.caller, address) || !changes_left--)
				frame.caller = bad_bits; /* ends the walk after this frame */
		}
		if (unlikely(!++newest)) {
			stack->flags = KSTROBE_SAMPLE_TRUNCATED;
			newest = -1;
			break;
		}
		end[newest] = frame.return_address;
		chain.last = address;
		address = frame.caller;
	}

	stack->count = stack->limit + newest + 1;
	return chain;
}

/* A null frame pointer is the ABI's end mark. On the main stack there is better evidence, since its top is known. */
static bool reached_first_frame(struct chain chain)
{
	unsigned long depth = current->mm->start_stack - chain.last;

	if (!chain.last)
		return false;
	return depth < MAIN_STACK_BYTES ? depth <= START_UP_BYTES : chain.ends_in_null;
}

void stack_user_walk(struct pt_regs *regs, struct stack *stack)
{
	unsigned int word_bytes = arch_user_word_bytes(regs);
	unsigned long first = arch_user_frame_pointer(regs);
	struct chain chain = {};

	stack->frames[0] = instruction_pointer(regs);
	stack->count = 1;

	/* Code without frame pointers mostly has other things in the register, and a fault is dear. */
	if (word_bytes && first >= user_stack_pointer(regs) && arch_user_open(first)) {
		chain = word_bytes == 8 ? follow_frames(first, 8, stack) : follow_frames(first, 4, stack);
		arch_user_close();
	}

	stack->last_frame = chain.last;
	if (!stack->flags && !reached_first_frame(chain))
		stack->flags = KSTROBE_SAMPLE_INCOMPLETE;
}
