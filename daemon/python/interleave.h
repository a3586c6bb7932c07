/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes one stack of a thread's Python frames and its native ones. Each entry into the interpreter leaves a variable on
 * the native stack, whose address shows which native frame runs which Python frames. So no symbol is needed.
 */
#pragma once

#include "daemon/python/codes.h"
#include "daemon/unwind/walk.h"

struct mixed_stack {
	/* In: room for this many in each. */
	guint64 *frames;
	RuntimeFrame **named;
	guint limit;

	/* Out, as of a walk. */
	guint count;
	guint32 flags;
};

void python_interleave(PythonCodes *codes, const struct kstrobe_python_stack *python, const struct walk *native,
		       struct mixed_stack *mixed);
