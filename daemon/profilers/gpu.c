// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/gpu.h"

#include <string.h>

#include "daemon/capture/runtime_frame.h"
#include "daemon/profilers/cuda_probes.h"
#include "daemon/profilers/remainders.h"
#include "lib/profile.h"

#define UNKNOWN_KERNEL "[unknown kernel]"
/* Past this, all are forgotten. */
#define MAX_MEANINGS 100000

struct meaning {
	guint64 pid, handle; /* the key */
	guint64 host_function;
	char name[];
};

struct gpu {
	Remainders *remainders;
	GHashTable *meanings;
};

static guint hash_meaning(const void *key)
{
	const struct meaning *meaning = key;

	return g_int64_hash(&meaning->handle) ^ meaning->pid;
}

static gboolean is_same_handle(const void *a, const void *b)
{
	return !memcmp(a, b, offsetof(struct meaning, host_function));
}

static const struct meaning *find_meaning(const struct gpu *gpu, guint32 pid, guint64 handle)
{
	return g_hash_table_lookup(gpu->meanings, &(struct meaning){ .pid = pid, .handle = handle });
}

static gboolean arrive(void *state, const Probe *probe, const struct kstrobe_sample *sample)
{
	const struct gpu *gpu = state;
	const struct meaning *other;
	struct cuda_naming naming;
	struct meaning *meaning;

	if (!cuda_probes_read_naming(probe, sample, &naming))
		return TRUE;
	other = find_meaning(gpu, sample->task.pid, naming.other);
	if (other) {
		naming.name = other->name;
		naming.other = other->host_function;
	}
	meaning = g_malloc(sizeof(*meaning) + strlen(naming.name) + 1);
	*meaning = (struct meaning){ sample->task.pid, naming.handle, naming.other };
	memcpy(meaning->name, naming.name, strlen(naming.name) + 1);

	if (g_hash_table_size(gpu->meanings) == MAX_MEANINGS)
		g_hash_table_remove_all(gpu->meanings);
	g_hash_table_add(gpu->meanings, meaning);
	return FALSE;
}

/* A copy of @sample, which has no kernel frames, in which the innermost frame has called @address. */
static struct kstrobe_sample *add_frame(const struct kstrobe_sample *sample, guint64 address)
{
	struct kstrobe_sample *copy = g_malloc0(sample->record.size + sizeof(address) + sizeof(RuntimeFrame *));
	guint64 *frames = mempcpy(copy, sample, sizeof(*sample));
	guint8 *end = mempcpy(frames + 1, sample_user_frames(sample), sample->user_frames * sizeof(*frames));

	frames[0] = address;
	frames[1]++;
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
	const struct meaning *meaning;
	struct cuda_launch launch;

	if (!cuda_probes_read_launch(probe, sample, &launch)) {
		observation_pass_reading(observation, &reading, next);
		return;
	}
	reading.labels[0] = (struct reading_label){ LABEL_GPU_GRID, grid = describe_size(launch.grid), 0 };
	reading.labels[1] = (struct reading_label){ LABEL_GPU_BLOCK, block = describe_size(launch.block), 0 };

	meaning = find_meaning(state, sample->task.pid, launch.kernel);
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
	*gpu = (struct gpu){ remainders_create(read_launch, gpu),
			     g_hash_table_new_full(hash_meaning, is_same_handle, g_free, NULL) };
	return gpu;
}

static void destroy(void *state)
{
	struct gpu *gpu = state;

	remainders_destroy(gpu->remainders);
	g_hash_table_unref(gpu->meanings);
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
