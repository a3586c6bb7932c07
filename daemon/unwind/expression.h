/* SPDX-License-Identifier: GPL-2.0 */
/* The DWARF expressions that unwind tables use: for PLTs, signal frames, realigned stacks and hand-written code. */
#pragma once

#include "daemon/unwind/thread_state.h"

/* @code begins with the expression's length. If there is a @cfa, it is pushed first. There are no jumps, so it ends. */
gboolean expression_evaluate(struct cursor code, const struct thread_state *thread, const guint64 *cfa,
			     guint64 *result);
