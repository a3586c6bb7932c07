/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a ring's sample to an observation that is ready for a window: its process, its whole stack, its waker and its
 * request, each of which may hold it back, and then what its profiler reads in it. For the drain thread alone.
 */
#pragma once

#include "daemon/capture/capture.h"
#include "daemon/profilers/hits.h"
#include "daemon/window.h"

typedef struct intake Intake;

/* Of @setting it needs the processes, the finder and the JIT reader now, and the rest by intake_start(). */
Intake *intake_create(const struct window_setting *setting, const struct capture_options *options, Hits *hits,
		      struct observer next);
void intake_destroy(Intake *intake);

struct capture_handlers intake_handlers(Intake *intake);

/* Once the capture has started, and before its first drain. */
void intake_start(Intake *intake, const Capture *capture, const struct capture_options *options, guint64 start_ns);

/* After each drain. */
void intake_tick(Intake *intake, guint64 now_ns);

/* Whether a sample from @time_ns or before still waits for its files. */
gboolean intake_holds(const Intake *intake, guint64 time_ns);

/* After the last drain. Passes on all that it holds. */
void intake_finish(Intake *intake, guint64 now_ns);

/* Since the last call. */
guint64 intake_take_lost_spans(Intake *intake);
