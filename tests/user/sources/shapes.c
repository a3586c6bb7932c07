// SPDX-License-Identifier: GPL-2.0
/* Symbols of awkward shapes, for a shared library. It is never run. */
#include <stdlib.h>

volatile int value;

int public_name(void)
{
	return value + 1;
}

int __internal_name(void) __attribute__((alias("public_name")));
int a(void) __attribute__((weak, alias("public_name")));

__attribute__((symver("versioned@OLD"))) int old_version_of_it(void)
{
	return value + 2;
}

__attribute__((symver("versioned@@NEW"))) int new_version_of_it(void)
{
	return value + 3;
}

__attribute__((weak, symver("gone@OLD"))) int current_name(void)
{
	return value + 4;
}

int split(int argument)
{
	if (__builtin_expect(value == argument, 0)) {
		value = 7;
		abort(); /* @cold */
	}
	return value;
}

/* The local function after the label has a size, but is gone once local symbols are stripped. */
__asm__(".text\n"
	".globl sizeless\n"
	"sizeless: nop; nop; ret\n"
	".type local_neighbour, @function\n"
	"local_neighbour: nop\n"
	"inner_label: nop; ret\n"
	".size local_neighbour, . - local_neighbour\n"
	"nop\n");
