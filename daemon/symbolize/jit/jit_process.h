/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names of one process's compiled code, and the files that they come from. The drain thread tells it of samples,
 * one of the reader's threads at a time brings it up to date, and the batch thread looks names up. Its lock is never
 * held during I/O.
 */
#pragma once

#include "daemon/maps/processes.h"
#include "daemon/symbolize/jit/runtime.h"

typedef struct jit_process JitProcess;

/* @parent, which may be NULL, names what was compiled before @forked_ns. References may be dropped on any thread. */
JitProcess *jit_process_create(JitProcess *parent, guint64 forked_ns, gboolean may_attach);
JitProcess *jit_process_ref(JitProcess *jit);
void jit_process_unref(JitProcess *jit);

/* For the drain thread, now and then. */
void jit_process_note_sample(JitProcess *jit, const struct process *process, const struct kstrobe_sample *sample);

enum jit_update {
	JIT_UPDATE_KEEP_OPEN = 1 << 0, /* another is coming soon */
	JIT_UPDATE_MISSED = 1 << 1,    /* a name was lacking, so a JVM is asked ahead of its turn */
};

/* Reads its files, and may wait on them. Returns FALSE once the process has ended. */
gboolean jit_process_update(JitProcess *jit, enum jit_update flags);

/* The rest is for the batch thread. */
const struct runtime *jit_process_runtime(JitProcess *jit);

/* Narrows @valid to times at which the answer is the same. */
gboolean jit_process_find(JitProcess *jit, guint64 address, guint64 time_ns, CodeName *name, struct time_span *valid);

void jit_process_allow_forgetting(JitProcess *jit, guint64 time_ns);

/* What its user should know, each as the rest of a sentence that begins with the executable. */
GStrv jit_process_advice(JitProcess *jit, gboolean lacked_names);
