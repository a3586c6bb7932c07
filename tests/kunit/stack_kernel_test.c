// SPDX-License-Identifier: GPL-2.0
/* Walks of made-up kernel frames. The debug kernel's unwinder follows frame pointers. */
#include <kunit/test.h>

#include "arch/x86_64.c"

/* A kprobe's trampoline takes four words from the stack before it restores the frame pointer. */
static void interrupt_in_a_trampolines_epilogue_ends_the_walk(struct kunit *test)
{
	for (unsigned long popped = 1; popped <= 4; popped++) {
		struct {
			unsigned long handler[2];
			struct pt_regs interrupted, saved;
		} laid = {};
		struct pt_regs regs = { .ip = _THIS_IP_, .cs = __KERNEL_CS, .flags = X86_EFLAGS_FIXED };
		u64 frames[8];
		struct stack stack = { .frames = frames, .limit = ARRAY_SIZE(frames) };

		regs.sp = regs.bp = (unsigned long)laid.handler;
		laid.handler[0] = (unsigned long)&laid.interrupted + 1;
		laid.handler[1] = _RET_IP_;
		/* The interrupt's frame lies on what has been popped. */
		laid.interrupted = (struct pt_regs){ .ip = _RET_IP_, .cs = __KERNEL_CS };
		laid.interrupted.sp = (unsigned long)&laid.saved;
		laid.interrupted.bp = (unsigned long)&laid.saved - popped * sizeof(long) + 1;
		arch_walk_kernel_stack(&regs, &stack);

		KUNIT_EXPECT_EQ(test, stack.count, 3);
		KUNIT_EXPECT_EQ(test, stack.flags, KSTROBE_SAMPLE_KERNEL_INCOMPLETE);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(interrupt_in_a_trampolines_epilogue_ends_the_walk),
	{},
};

static struct kunit_suite suite = { .name = "stack_kernel", .test_cases = cases };
kunit_test_suite(suite);
