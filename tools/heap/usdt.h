/* SPDX-License-Identifier: MIT */
/* USDTs of the provider kstrobe_heap: a nop, and an ELF note of SystemTap's version 3 that tells tracers of it. */
#pragma once

/* The kernel counts the tracers in it, and can do so only in memory that comes from the file. */
#define USDT_SEMAPHORE(name) static volatile unsigned short name##_semaphore __attribute__((section(".probes"), used))

#define USDT_IS_HEARD(name) (name##_semaphore != 0)

/* @arguments describes the operands, as in "8@%0". Tracers tell by .stapsdt.base whether the file has been moved. */
#define USDT(name, arguments, ...)                                                           \
	__asm__ volatile("1:	nop\n"                                                          \
			 "	.pushsection .note.stapsdt, \"\", \"note\"\n"                     \
			 "	.balign 4\n"                                                      \
			 "	.4byte 3f - 2f, 5f - 4f, 3\n"                                     \
			 "2:	.asciz \"stapsdt\"\n"                                           \
			 "3:	.balign 4\n"                                                    \
			 "4:	.8byte 1b, .Lusdt_base, " #name "_semaphore\n"               \
			 "	.asciz \"kstrobe_heap\", \"" #name "\", \"" arguments "\"\n" \
			 "5:	.balign 4\n"                                                    \
			 "	.popsection"                                                      \
			 :                                                                   \
			 : __VA_ARGS__                                                       \
			 : "memory")

__asm__("	.pushsection .stapsdt.base, \"a\", \"progbits\"\n"
	".Lusdt_base:\n"
	"	.space 1\n"
	"	.popsection");
