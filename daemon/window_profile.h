/* SPDX-License-Identifier: GPL-2.0 */
/* A closed window as a raw profile: file identities and offsets, with no names yet. */
#pragma once

#include "daemon/capture/capture.h"
#include "daemon/symbolize/jit/jit_reader.h"
#include "daemon/symbolize/kernel_symbols.h"
#include "daemon/window.h"

#define PROFILER_CPU "cpu"

/* What does not change from window to window. */
struct window_setting {
	const char *source;
	const GArray *events;
	gboolean label_cpus;
	FileFinder *finder;
	KernelSymbols *kernel;
	Cgroups *cgroups;
	JitReader *jit_reader;
};

/* It may wait for files to be identified. */
Profile *window_to_profile(const Window *window, const struct window_setting *setting);
