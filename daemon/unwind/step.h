/* SPDX-License-Identifier: GPL-2.0 */
/* The ways from one frame to its caller. One that fails leaves the thread as it was. */
#pragma once

#include "daemon/unwind/rule.h"
#include "daemon/unwind/thread_state.h"

gboolean step_by_rule(struct thread_state *thread, const struct rule *rule, const EhFrame *table);
gboolean step_by_frame_pointer(struct thread_state *thread);

/* arm64's vDSO has no rules, for its return from signals either. FALSE unless the stack holds a signal frame. */
gboolean step_over_arm64_signal(struct thread_state *thread);

/* For code with frame pointers, stopped at @offset. FALSE unless that is before its frame is made, or after it is gone.
 */
gboolean step_from_x86_32_prologue(struct thread_state *thread, GBytes *code, guint64 offset);

/* For a function that has pushed nothing, and has left its return address where the call put it. */
gboolean step_from_frameless(struct thread_state *thread);

/* For a function that has not stored its return address. */
void step_by_link_register(struct thread_state *thread);

/* Whether, under @rule, the frame pointer points at this function's own frame record. */
gboolean step_keeps_frame_pointer(const struct thread_state *thread, const struct rule *rule);
