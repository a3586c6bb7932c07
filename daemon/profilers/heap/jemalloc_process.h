/* SPDX-License-Identifier: GPL-2.0 */
/* One process whose jemalloc writes dumps, and the newest of them. kstrobe only reads these. Not for the drain. */
#pragma once

#include "daemon/profilers/heap/jemalloc_folders.h"
#include "daemon/profilers/heap/series.h"
#include "daemon/window.h"

typedef struct jemalloc_process JemallocProcess;

/* NULL if it has ended. What it allocated before @since_ns is not told of. @is_ours: it is our own child. */
JemallocProcess *jemalloc_process_create(pid_t pid, const char *prefix, guint64 since_ns, gboolean is_ours);
void jemalloc_process_destroy(JemallocProcess *process);

/* Reads its newest dump, unless that has over @room_bytes, and tells of what was allocated since the last. */
void jemalloc_process_update(JemallocProcess *process, JemallocFolders *folders, gsize room_bytes, Window *window,
			     const struct heap_outlet *outlet);

/* These are as of that call. */
gsize jemalloc_process_dump_bytes(const JemallocProcess *process);
gboolean jemalloc_process_has_ended(const JemallocProcess *process);
gboolean jemalloc_process_has_dump(const JemallocProcess *process);
void jemalloc_process_tell_in_use(JemallocProcess *process, Window *window, const struct heap_outlet *outlet);
