/* SPDX-License-Identifier: GPL-2.0 */
/* Probes on the functions of CUDA's runtime and driver that launch a kernel, or that hand out a handle for one. */
#pragma once

#include "daemon/profilers/probing.h"

struct cuda_launch {
	guint64 kernel; /* a handle, or the address of the function that stands for it on the host */
	guint32 grid[3], block[3];
};

/* The text points into the sample. */
struct cuda_naming {
	guint64 handle;
	const char *name; /* or empty, and then it means what @other means */
	guint64 other;
};

gboolean cuda_probes_add(const struct probe_plan *plan, GError **error);

/* Each is FALSE for a hit that is of the other kind, or has no values. */
gboolean cuda_probes_read_launch(const Probe *probe, const struct kstrobe_sample *sample, struct cuda_launch *launch);
gboolean cuda_probes_read_naming(const Probe *probe, const struct kstrobe_sample *sample, struct cuda_naming *naming);
