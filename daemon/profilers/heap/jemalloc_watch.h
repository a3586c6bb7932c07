/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a capture's processes have jemalloc's profiling on. It reads /proc and files, and so is not for the drain.
 */
#pragma once

#include "daemon/capture/capture.h"
#include "daemon/profilers/heap/series.h"
#include "daemon/window.h"

typedef struct jemalloc_watch JemallocWatch;

JemallocWatch *jemalloc_watch_create(const struct capture_options *options);
void jemalloc_watch_destroy(JemallocWatch *watch);

/*
 * Tells of the newest dumps of the processes that run or, if there are none, of those that have ended since the last
 * call. Returns whether there has ever been such a process.
 */
gboolean jemalloc_watch_tell(JemallocWatch *watch, Window *window, const struct heap_outlet *outlet);
