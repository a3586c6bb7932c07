/* SPDX-License-Identifier: GPL-2.0 */
/* The names of threads, for samples from perf, which carry none. */
#pragma once

#include "daemon/capture/perf_rings.h"

typedef struct thread_names ThreadNames;

ThreadNames *thread_names_create(void);
void thread_names_destroy(ThreadNames *names);

/* Takes any record, and learns from those of fork, exit and renaming. */
void thread_names_follow(ThreadNames *names, const struct perf_event_header *record);

/* Empty if the thread ended before we knew it. */
const char *thread_names_get(ThreadNames *names, guint32 tid);
