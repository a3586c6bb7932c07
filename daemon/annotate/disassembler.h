/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions of an ELF file for x86-64, 32-bit x86 or arm64, on any machine. */
#pragma once

#include <glib.h>

typedef struct disassembler Disassembler;

struct instruction {
	guint64 address;
	guint size;
	gboolean is_call;
	gint64 target_distance; /* of a direct call or jump; otherwise 0 */
	char text[200];
};

/* It takes @fd over. NULL if the file is for another processor. */
Disassembler *disassembler_create(int fd);
void disassembler_destroy(Disassembler *disassembler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Disassembler, disassembler_destroy)

/* The one at @offset in the file. Bytes that are none, or none before @end, come as data. FALSE outside the code. */
gboolean disassembler_read(Disassembler *disassembler, guint64 offset, guint64 end, struct instruction *instruction);
