/* SPDX-License-Identifier: GPL-2.0 */
/* What a walk must know of each machine's calling convention. Registers have their DWARF numbers. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe.h"

/* x86's return address has a number after its real registers. */
#define REGISTER_COUNT KSTROBE_MAX_REGISTERS

struct machine {
	guint word_bytes;
	guint register_count; /* in a sample */
	guint sp, fp, return_address;
	gboolean has_link_register; /* a call pushes nothing, and a frame's record may lie anywhere in it */
	guint64 code_mask;	    /* the bits of a return address that are the address */
	/* Those that compilers find a calling function's frame by. Following the others would only cost time. */
	guint32 followed;
	guint base; /* the one of those that has no other role, if there is any */
};

/* By a KSTROBE_MACHINE_ value, or NULL. */
const struct machine *machine_find(guint32 id);
