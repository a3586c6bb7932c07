// SPDX-License-Identifier: GPL-2.0
/* bad_frames SECONDS: spins in functions that have no unwind rules, with nonsense in the frame register. */
#include "work.h"

#ifdef __x86_64__
#define BODY "push %rbp; mov %rdi, %rbp; 1: dec %rsi; jnz 1b; pop %rbp; ret"
#else
#define BODY "mov x2, x29; mov x29, x0; 1: subs x1, x1, 1; b.ne 1b; mov x29, x2; ret"
#endif

#define SPINNER(name)                       \
	void name(void *frame, long count); \
	asm(".text; .globl " #name "; .type " #name ", %function; " #name ": " BODY "; .size " #name ", . - " #name)

SPINNER(null_frame);
SPINNER(unmapped_frame);
SPINNER(own_caller);

int main(int argc, char **argv)
{
	void *record[2] = { record, main };

	while (cpu_seconds() < argument(argc, argv, 1)) {
		null_frame(NULL, ROUND);
		unmapped_frame((void *)((long)record + (1L << 30)), ROUND);
		own_caller(record, ROUND);
	}
	return 0;
}
