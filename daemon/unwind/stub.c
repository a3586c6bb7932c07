// SPDX-License-Identifier: GPL-2.0
#include "daemon/unwind/stub.h"

#include <string.h>

#define X86_SLOT_BYTES	   16
#define ARM64_HEADER_BYTES 32
/* stp x16, x30, [sp, #-16]! */
#define ARM64_PUSH	 "\xf0\x7b\xbf\xa9"
#define ARM64_PUSH_BYTES 16

/* All that linkers put before a stub's last jump. */
static const struct x86_instruction {
	const char *opcode;
	guint length;
	guint pushes;
} x86_instructions[] = {
	{ "\xf3\x0f\x1e", 4, 0 }, /* endbr */
	{ "\x68", 5, 1 },	  /* push NUMBER */
	{ "\xff\x35", 6, 1 },	  /* push from the GOT */
	{ "\xff\xb3", 6, 1 },	  /* the same, by ebx */
	{ "\x41\x53", 2, 1 },	  /* push r11 */
	{ "\xff\x25", 6, 0 },	  /* jump through the GOT, at first to the next instruction */
	{ "\xff\xa3", 6, 0 },	  /* the same, by ebx */
};

static gboolean has_at(GBytes *section, gsize offset, const char *code)
{
	const void *bytes = g_bytes_get_region(section, 1, offset, strlen(code));

	return bytes && !memcmp(bytes, code, strlen(code));
}

static const struct x86_instruction *decode_x86(GBytes *section, gsize offset)
{
	for (gsize i = 0; i < G_N_ELEMENTS(x86_instructions); i++)
		if (has_at(section, offset, x86_instructions[i].opcode))
			return &x86_instructions[i];
	return NULL;
}

static guint count_x86_pushes(GBytes *section, gsize offset)
{
	const struct x86_instruction *instruction = decode_x86(section, 0);
	/* A header that begins by pushing is reached from stubs that have pushed their number. */
	guint pushes = offset < X86_SLOT_BYTES && instruction ? instruction->pushes : 0;

	for (gsize at = offset - offset % X86_SLOT_BYTES; at < offset && (instruction = decode_x86(section, at));
	     at += instruction->length)
		pushes += instruction->pushes;
	return pushes;
}

guint stub_pushed_bytes(const struct machine *machine, GBytes *section, gsize offset)
{
	if (!machine->has_link_register)
		return count_x86_pushes(section, offset) * machine->word_bytes;

	for (gsize at = 0; at < offset && offset < ARM64_HEADER_BYTES; at += strlen(ARM64_PUSH))
		if (has_at(section, at, ARM64_PUSH))
			return ARM64_PUSH_BYTES;
	return 0;
}
