// SPDX-License-Identifier: GPL-2.0
/* known_loop MILLIONS: runs that many million instructions, three quarters in most() and the rest in rest(). */
#include "work.h"

#ifdef __aarch64__
#define TWO_INSTRUCTIONS "1: subs %0, %0, 1; b.ne 1b"
#else
#define TWO_INSTRUCTIONS "1: dec %0; jnz 1b"
#endif

#define LOOP(name)                                                      \
	static FRAME void name(long instructions)                       \
	{                                                               \
		long rounds = instructions / 2;                         \
		asm volatile(TWO_INSTRUCTIONS : "+r"(rounds) : : "cc"); \
	}

LOOP(most)
LOOP(rest)

int main(int argc, char **argv)
{
	for (long millions = (long)argument(argc, argv, 1); millions > 0; millions--) {
		most(750000);
		rest(250000);
	}
	return 0;
}
