// SPDX-License-Identifier: GPL-2.0
/* A whole x86-64 program without the C library. It touches a page in touch(), and exits. */
static volatile char page[8192];

__attribute__((noinline)) void touch(void)
{
	page[4096] = 1;
}

void start(void)
{
	touch();
	asm volatile("syscall" : : "a"(60), "D"(0));
}
