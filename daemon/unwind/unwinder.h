/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Replaces a sample's registers and stack bytes by its whole user stack, so that those bytes go no further. A sample
 * whose files are still being read waits here, with the address space of its moment. For the drain thread alone.
 */
#pragma once

#include "daemon/maps/file_finder.h"

/* Both are valid during the call. */
typedef void (*unwound_handler)(void *data, const struct kstrobe_sample *sample, guint cpu,
				const struct process *process);

typedef struct unwinder Unwinder;

Unwinder *unwinder_create(FileFinder *finder, guint max_frames, unwound_handler handler, void *handler_data);
void unwinder_destroy(Unwinder *unwinder);

/* The sample has user frames. One without registers is passed on as it is. */
void unwinder_add(Unwinder *unwinder, const struct kstrobe_sample *sample, guint cpu, const struct process *process);

/* Takes a KSTROBE_RECORD_PYTHON_CODE. */
void unwinder_add_python_code(Unwinder *unwinder, const struct kstrobe_record *record);

/* Passes on the samples whose files have been read since, or have taken too long. */
void unwinder_retry(Unwinder *unwinder, guint64 now_ns);

/* Whether a sample from @time_ns or before is still waiting. */
gboolean unwinder_holds(const Unwinder *unwinder, guint64 time_ns);

/* Passes on all, waiting for their files within the finder's deadline. */
void unwinder_flush(Unwinder *unwinder);
