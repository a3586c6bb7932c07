/* SPDX-License-Identifier: GPL-2.0 */
/* What the handles of kernels stand for, in each process. For one thread. */
#pragma once

#include <glib.h>

/* Past this, those of ended processes are forgotten, and then those of the processes that have the most. */
#define GPU_MAX_HANDLES 262144

struct gpu_meaning {
	guint64 host_function;
	char name[]; /* if it is empty, the host function has it */
};

typedef struct gpu_handles GpuHandles;

GpuHandles *gpu_handles_create(void);
void gpu_handles_destroy(GpuHandles *handles);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuHandles, gpu_handles_destroy)

/* Without a @name, @handle means what @other means, which is another handle or a host function. */
void gpu_handles_add(GpuHandles *handles, guint32 pid, guint64 handle, const char *name, guint64 other);

/* NULL if it is unknown. It lasts until the next is added. */
const struct gpu_meaning *gpu_handles_find(const GpuHandles *handles, guint32 pid, guint64 handle);
