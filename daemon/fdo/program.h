/* SPDX-License-Identifier: GPL-2.0 */
/* The binary that is to be optimised, which the user has named. Addresses are as it was linked. */
#pragma once

#include "daemon/symbolize/elf_layout.h"
#include "daemon/symbolize/identity.h"
#include "daemon/symbolize/indexer/flow.h"

/* A function, or a part of one that has a symbol of its own. */
struct routine {
	guint64 start, end;
	GArray *flows; /* once they are asked for */
};

typedef struct program {
	char *path;
	struct elf_layout layout;
	struct identity identity;
	GArray *routines; /* by address; none overlap */
	FlowDecoder *decoder;

	/* How it was built. */
	gboolean has_lines, has_discriminators, has_pseudo_probes, has_relocations, is_from_llvm;
} Program;

Program *program_open(const char *path, GError **error);
void program_destroy(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_destroy)

/* The address of an offset in its code, or 0. */
guint64 program_address(const Program *program, guint64 offset);

/* NULL if no routine has @address. */
struct routine *program_find_routine(const Program *program, guint64 address);

/* Of struct flow. They end early at an instruction that is unknown. */
const GArray *program_decode(const Program *program, struct routine *routine);

/* The instruction that has a byte at @address, or NULL. */
const struct flow *program_find_instruction(const Program *program, guint64 address);
