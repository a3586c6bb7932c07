/* SPDX-License-Identifier: GPL-2.0 */
/* The stacks in one of perf's samples, dressed as the module's. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/capture/sample.h"

/* perf's records have at most 64 KiB, and ours add a few headers. */
#define PERF_SAMPLE_MAX_BYTES (G_MAXUINT16 + 1024)

/* Asks for a chain of frames and, with @copy_stack, for the registers and the stack as well. */
void perf_sample_ask(struct perf_event_attr *attributes, gboolean copy_stack);

/* Adds all that to @sample, which has only its header. @fields are those from the chain on. */
void perf_sample_convert(struct kstrobe_sample *sample, const guint64 *fields, gboolean copy_stack, guint64 max_frames);
