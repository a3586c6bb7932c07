// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/gpu.h"

#include <string.h>

#include "daemon/capture/runtime_frame.h"
#include "daemon/profilers/cuda_probes.h"
#include "daemon/profilers/gpu_handles.h"
#include "daemon/profilers/remainders.h"
#include "lib/profile.h"

#define UNKNOWN_KERNEL "[unknown kernel]"

struct gpu {
	Remainders *remainders;
	GpuHandles *handles;
};

static gboolean arrive(void *state, const Probe *probe, const struct kstrobe_sample *sample)
{
	struct cuda_naming naming;

	if (!cuda_probes_read_naming(probe, sample, &naming))
		return TRUE;
	gpu_handles_add(((struct gpu *)state)->handles, sample->task.pid, naming.handle, naming.name, naming.other);
	return FALSE;
}

/* A copy of @sample, with no kernel frames, in which the innermost frame has called @address. */
static struct kstrobe_sample *add_frame(const struct kstrobe_sample *sample, guint64 address)
{
	struct kstrobe_sample *copy = g_malloc0(sample->record.size + sizeof(address) + sizeof(RuntimeFrame *));
	guint64 *frames = mempcpy(copy, sample, sizeof(*sample));
	guint8 *end = mempcpy(frames + 1, sample_user_frames(sample), sample->user_frames * sizeof(*frames));

	frames[0] = address;
	frames[1]++;
	copy->kernel_frames = 0;
	copy->user_frames++;
	for (const struct kstrobe_section *section = NULL; (section = sample_next_section(sample, section));) {
		gsize gap = section->type == SECTION_RUNTIME_FRAMES ? sizeof(RuntimeFrame *) : 0;

		end = mempcpy(end, &(struct kstrobe_section){ section->size + gap, section->type }, sizeof(*section));
		end = mempcpy(end + gap, section + 1, section->size - sizeof(*section));
	}
	copy->record.size = end - (guint8 *)copy;
	return copy;
}

static char *describe_size(const guint32 size[static 3])
{
	return g_strdup_printf("%ux%ux%u", size[0], size[1], size[2]);
}

/* The function that stands for a kernel on the host has its name, and so is named as any frame is. */
static void read_launch(void *state, const Probe *probe, const Observation *observation, guint64 hits,
			struct observer next)
{
	const struct kstrobe_sample *sample = observation->sample;
	struct reading reading = {
		.source = probe->request.source, .weight = hits, .samples = 1, .leaf = UNKNOWN_KERNEL
	};
	g_autofree struct kstrobe_sample *extended = NULL;
	g_autofree char *grid = NULL, *block = NULL;
	Observation named = *observation;
	const struct gpu_meaning *meaning;
	struct cuda_launch launch;

	if (!cuda_probes_read_launch(probe, sample, &launch)) {
		observation_pass_reading(observation, &reading, next);
		return;
	}
	reading.labels[0] = (struct reading_label){ LABEL_GPU_GRID, grid = describe_size(launch.grid), 0 };
	reading.labels[1] = (struct reading_label){ LABEL_GPU_BLOCK, block = describe_size(launch.block), 0 };

	meaning = gpu_handles_find(((struct gpu *)state)->handles, sample->task.pid, launch.kernel);
	launch.kernel = meaning ? meaning->host_function : launch.kernel;
	if (meaning && *meaning->name) {
		reading.leaf = meaning->name;
	} else if (observation->process && address_space_find(observation->process->space, launch.kernel)) {
		named.sample = extended = add_frame(sample, launch.kernel);
		reading.leaf = NULL;
	}
	observation_pass_reading(&named, &reading, next);
}

static void *plan_gpu(const struct probe_plan *plan, GError **error)
{
	struct gpu *gpu;

	if (!cuda_probes_add(plan, error))
		return NULL;
	gpu = g_new(struct gpu, 1);
	*gpu = (struct gpu){ remainders_create(read_launch, gpu), gpu_handles_create() };
	return gpu;
}

static void destroy(void *state)
{
	struct gpu *gpu = state;

	remainders_destroy(gpu->remainders);
	gpu_handles_destroy(gpu->handles);
	g_free(gpu);
}

static void observe(void *state, const Probe *probe, const Observation *observation, struct observer next)
{
	remainders_observe(((struct gpu *)state)->remainders, probe, observation, next);
}

static void close_window(void *state, guint64 now_ns G_GNUC_UNUSED, struct observer next)
{
	remainders_settle(((struct gpu *)state)->remainders, next);
}

const struct probing gpu_probing = {
	.series = { { "launches", "launches" } },
	.plan = plan_gpu,
	.destroy = destroy,
	.arrive = arrive,
	.observe = observe,
	.close_window = close_window,
};
