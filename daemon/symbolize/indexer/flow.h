/* SPDX-License-Identifier: GPL-2.0 */
/* Where each instruction of a run of code passes control to, on x86 and arm64. */
#pragma once

#include <glib.h>

enum flow_kind {
	FLOW_PLAIN,
	FLOW_CALL,  /* to the target, if it is direct; or a system call */
	FLOW_STACK, /* it keeps the stack pointer or changes stacks, as setjmp() and coroutines do */
	FLOW_TRAP,
	FLOW_PADDING,
	FLOW_RETURN,
	FLOW_JUMP,	/* to the target */
	FLOW_BRANCH,	/* the same, on a condition */
	FLOW_BY_SLOT,	/* to what memory holds at the target */
	FLOW_BY_ARRAY,	/* the same, with an index */
	FLOW_BY_SUM,	/* to an address that was just added up, as for a switch */
	FLOW_BY_POINTER /* to any other */
};

struct flow {
	guint64 address, target;
	enum flow_kind kind;
	guint8 size;
	guint8 is_locked;     /* a jump may pass over its first byte */
	guint8 follows_pop;   /* the stack has shrunk since the last jump or call */
	guint8 defies_probes; /* the kernel refuses a breakpoint on it, or may misread it */
};

typedef struct flow_decoder FlowDecoder;

/* For an EM_ value. NULL if that machine is unknown. */
FlowDecoder *flow_decoder_create(guint machine);
void flow_decoder_destroy(FlowDecoder *decoder);

/* Appends a struct flow for each instruction. Returns how many bytes those have, which is less if one is unknown. */
gsize flow_decode(FlowDecoder *decoder, const guint8 *bytes, gsize size, guint64 address, GArray *flows);
