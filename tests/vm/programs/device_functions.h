/* SPDX-License-Identifier: GPL-2.0 */
/* Functions for a program to probe in its own file. */
#pragma once

#include "device_probe_client.h"

#define SHARED __attribute__((unused)) FUNCTION

#define AT(function, ...) \
	ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = program, .offset = offset_of(function), __VA_ARGS__)
#define RETURN(function, ...) \
	ARGUMENT(probe, .type = KSTROBE_PROBE_USER_RETURN, .fd = program, .offset = offset_of(function), __VA_ARGS__)
static int program;
static void *called_from[3];

static inline int open_program(void **)
{
	program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	return program < 0;
}

static SHARED long leaf(long number, const void *)
{
	called_from[0] = __builtin_return_address(0);
	return number + 1;
}

static SHARED long middle(long number)
{
	called_from[1] = __builtin_return_address(0);
	return leaf(number, NULL) + 1;
}

static SHARED long outer(long number)
{
	called_from[2] = __builtin_return_address(0);
	return middle(number) + 1;
}

static SHARED void recurse(long depth, long delay_ns)
{
	if (delay_ns)
		nanosleep(&(struct timespec){ .tv_nsec = delay_ns }, NULL);
	if (depth)
		recurse(depth - 1, delay_ns);
}

void sled(void);
__asm__(".text\n.p2align 4\n.globl sled\nsled:\n.rept 400\nnop\n.endr\nret\n");
