/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A script's stacks and symbols. A stack is kept as files and offsets, and gets names when it is printed. Unlike the
 * pipeline, this waits for a file that is new, since hits must reach a script in order. For one thread.
 */
#pragma once

#include "daemon/capture/capture.h"
#include "daemon/knowledge.h"
#include "lib/profile.h"

typedef struct stacks Stacks;

/* With @unwinds, samples have copies of their user stacks. It starts no thread and reads nothing until it must. */
Stacks *stacks_create(Processes *processes, gboolean unwinds);
void stacks_destroy(Stacks *stacks);

/* Before the first stack, in place of a knowledge of its own. It must outlast @stacks, and may be NULL. */
void stacks_use_knowledge(Stacks *stacks, Knowledge *knowledge);

/* Before the first user stack. */
void stacks_use_programs(Stacks *stacks, Programs *programs);

/* Takes any of the module's records but samples. */
void stacks_add_record(Stacks *stacks, const struct kstrobe_record *record);

/* The number of the innermost @limit frames. Equal stacks have equal numbers, and an empty one 0. */
guint64 stacks_add_kernel(Stacks *stacks, const struct kstrobe_sample *sample, guint64 limit);
guint64 stacks_add_user(Stacks *stacks, const struct kstrobe_sample *sample, guint64 limit);

/* How many got 0 for want of room. */
guint64 stacks_count_refused(const Stacks *stacks);

/* Adds the frames of @stack inside @caller, unless @of_kernel says the other kind, and returns the innermost. */
guint32 stacks_push(Stacks *stacks, guint64 stack, gboolean of_kernel, Profile *profile, guint32 caller);

/* Makes room. No number that was given means anything after this. */
void stacks_forget(Stacks *stacks);

char *stacks_describe(Stacks *stacks, guint64 stack, guint indent);

/* The function at @address, or else the address. A user's is looked up in the process of @sample. */
char *stacks_name_address(Stacks *stacks, const struct kstrobe_sample *sample, guint64 address, gboolean is_user);
