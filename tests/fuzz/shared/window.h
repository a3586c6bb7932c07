/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon from its intake to a window's profile, on a made-up machine: it has four processes, and no file. */
#pragma once

#include "daemon/capture/backend.h"
#include "lib/profile.h"

/* Of memory that is neither a file nor compiled code, for either of which other threads would search the machine. */
#define FUZZ_MAPPING_PATH "[virtual]"

enum fuzz_window_flags {
	FUZZ_COPY_STACKS = 1 << 0,
	FUZZ_KEEP_TIMES = 1 << 1,
	FUZZ_LABEL_CPUS = 1 << 2,
	FUZZ_REQUESTS = 1 << 3,
};

/* Zero, or a pid that is too large for any real process. */
guint32 fuzz_pid(guint64 number);

/* The same table for all windows. Each begins with every process having one mapping, from 0x1000 up to 0x4000. */
Processes *fuzz_processes(void);

struct capture_handlers fuzz_window_begin(GArray *events, guint flags);
Profile *fuzz_window_end(void);
