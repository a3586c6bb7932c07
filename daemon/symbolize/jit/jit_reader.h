/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the names of compiled code up to date, on threads of its own, for each process that is being sampled. That
 * dates the lines of a perf map, and reaches a container's files while it lives.
 */
#pragma once

#include "daemon/symbolize/jit/jit_process.h"

/* How long a batch waits for one process's names, from when their reading was asked for. */
#define JIT_READER_DEADLINE_S 10

typedef struct jit_reader JitReader;

/* What an image has for its compiled code. */
typedef struct jit_watch JitWatch;

/* With @may_attach, JVMs are asked for their maps. */
JitReader *jit_reader_create(gboolean may_attach);

/* Threads that a file system holds up are left behind, and clean up after themselves. */
void jit_reader_destroy(JitReader *reader);

/* For the drain thread, and neither waits. The first is for each sample of a process that has memory for such code. */
void jit_reader_note_sample(JitReader *reader, const struct process *process, const struct kstrobe_sample *sample);
void jit_reader_tick(JitReader *reader, guint64 now_ns);

/* For the batch thread: the first begins a reading, and the second waits for it. */
void jit_reader_refresh(JitReader *reader, JitWatch *watch, enum jit_update flags);
JitProcess *jit_watch_await(JitWatch *watch);

JitWatch *jit_watch_ref(JitWatch *watch);
void jit_watch_unref(JitWatch *watch);
