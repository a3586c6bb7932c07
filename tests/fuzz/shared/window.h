/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon from its intake to a window's profile, on a made-up machine. */
#pragma once

#include "daemon/capture/backend.h"
#include "lib/profile.h"
#include "tests/fuzz/shared/processes.h"

enum fuzz_window_flags {
	FUZZ_COPY_STACKS = 1 << 0,
	FUZZ_KEEP_TIMES = 1 << 1,
	FUZZ_LABEL_CPUS = 1 << 2,
	FUZZ_REQUESTS = 1 << 3,
};

/* The same table for all windows. Each begins with fuzz_processes_renew(). */
Processes *fuzz_processes(void);

struct capture_handlers fuzz_window_begin(GArray *events, guint flags);
Profile *fuzz_window_end(void);

/* The probe that @sample is a hit of, or NULL. */
const Probe *fuzz_window_probe(const struct kstrobe_sample *sample);

/* For a fuzz_reader. The first takes the sample out of its cgroup, for which another thread would search. */
void fuzz_window_sample(struct kstrobe_sample *sample, const struct capture_handlers *handlers);
void fuzz_window_pause(guint choice);
