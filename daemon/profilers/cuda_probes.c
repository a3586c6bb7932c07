// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/cuda_probes.h"

#include <string.h>

#include "daemon/probes/arguments.h"
#include "daemon/profilers/targets.h"
#include "lib/error.h"

/* A thread's slots. The first is set while it is within a launch, so that the calls which that makes do not count. */
#define SLOT_LAUNCHING 7
#define SLOTS_DRIVER   5
#define SLOTS_RUNTIME  3

enum signature {
	LAUNCH_DIM3,	/* (kernel, dim3 grid, dim3 block, ...), where a dim3 takes two registers */
	LAUNCH_NUMBERS, /* (kernel, grid x, y, z, block x, y, z, ...) */
	LAUNCH_CONFIG,	/* (pointer to those six, kernel, ...) */
	NAMES_BY_TEXT,	/* (pointer to the handle, module, name) */
	NAMES_BY_OTHER, /* (pointer to the handle, another handle or a host function) */
};

static const struct api_function {
	const char *name;
	enum signature signature;
} functions[] = {
	{ "cudaLaunchKernel", LAUNCH_DIM3 },
	{ "cudaLaunchKernel_ptsz", LAUNCH_DIM3 },
	{ "__cudaLaunchKernel", LAUNCH_DIM3 },
	{ "__cudaLaunchKernel_ptsz", LAUNCH_DIM3 },
	{ "cudaLaunchCooperativeKernel", LAUNCH_DIM3 },
	{ "cudaLaunchCooperativeKernel_ptsz", LAUNCH_DIM3 },
	{ "cudaLaunchKernelExC", LAUNCH_CONFIG },
	{ "cudaLaunchKernelExC_ptsz", LAUNCH_CONFIG },
	{ "cuLaunchKernel", LAUNCH_NUMBERS },
	{ "cuLaunchKernel_ptsz", LAUNCH_NUMBERS },
	{ "cuLaunchCooperativeKernel", LAUNCH_NUMBERS },
	{ "cuLaunchCooperativeKernel_ptsz", LAUNCH_NUMBERS },
	{ "cuLaunchKernelEx", LAUNCH_CONFIG },
	{ "cuLaunchKernelEx_ptsz", LAUNCH_CONFIG },
	{ "cuModuleGetFunction", NAMES_BY_TEXT },
	{ "cuLibraryGetKernel", NAMES_BY_TEXT },
	{ "cuKernelGetFunction", NAMES_BY_OTHER },
	{ "cudaGetKernel", NAMES_BY_OTHER },
	{ "__cudaGetKernel", NAMES_BY_OTHER },
};

/* Fetches, by their index. A test comes first, since what follows a failed one is not fetched. */
enum {
	LAUNCH_WITHIN,
	LAUNCH_KERNEL,
	LAUNCH_SIZES
};
enum {
	NAMING_STATUS,
	NAMING_HANDLE,
	NAMING_MEANING
};

static gboolean launches(const struct api_function *function)
{
	return function->signature <= LAUNCH_CONFIG;
}

static struct kstrobe_fetch argument(const Probe *probe, guint index, guint bytes)
{
	struct kstrobe_fetch fetch;

	site_fetch_argument(probe->site, index, &fetch, NULL);
	fetch.bytes = bytes;
	return fetch;
}

static void save(Probe *probe, struct kstrobe_fetch fetch, guint slot)
{
	fetch.flags |= KSTROBE_FETCH_SAVE | KSTROBE_FETCH_UNRECORDED;
	fetch.slot = slot;
	probe_add_fetch(probe, fetch);
}

static void require_zero(Probe *probe, struct kstrobe_fetch fetch)
{
	fetch.flags |= KSTROBE_FETCH_UNRECORDED;
	probe->request.tests[probe->request.test_count++] =
		(struct kstrobe_test){ .fetch = probe_add_fetch(probe, fetch), .type = KSTROBE_TEST_EQUAL };
}

static void fetch_sizes(Probe *entry, enum signature signature)
{
	for (guint i = 0; i < (signature == LAUNCH_DIM3 ? 4 : 6); i++) {
		struct kstrobe_fetch fetch = argument(entry, 1 + i, signature == LAUNCH_DIM3 && i % 2 == 0 ? 8 : 4);

		if (signature == LAUNCH_CONFIG) {
			fetch = argument(entry, 0, 4);
			fetch.loads = 1;
			fetch.offsets[0] = (__s64)i * 4;
		}
		probe_add_fetch(entry, fetch);
	}
}

static void set_up_launch(const struct api_function *function, Probe *entry, Probe *leave)
{
	entry->request.flags |= KSTROBE_PROBE_USER_STACK | KSTROBE_PROBE_MAY_SAMPLE;
	require_zero(entry, (struct kstrobe_fetch){ .base = KSTROBE_BASE_SLOT, .index = SLOT_LAUNCHING, .bytes = 8 });
	probe_add_fetch(entry, argument(entry, function->signature == LAUNCH_CONFIG, 8));
	fetch_sizes(entry, function->signature);
	save(entry, (struct kstrobe_fetch){ .bytes = 8, .offsets = { 1 } }, SLOT_LAUNCHING);

	leave->request.flags |= KSTROBE_PROBE_UNRECORDED;
	save(leave, (struct kstrobe_fetch){ .bytes = 8 }, SLOT_LAUNCHING);
}

/* The handle is there only at the return, and the arguments only at the entry. */
static void set_up_naming(const struct api_function *function, Probe *entry, Probe *leave)
{
	guint slot = strstr(function->name, "cuda") ? SLOTS_RUNTIME : SLOTS_DRIVER;
	gboolean has_text = function->signature == NAMES_BY_TEXT;
	struct kstrobe_fetch status;

	entry->request.flags |= KSTROBE_PROBE_UNRECORDED;
	save(entry, argument(entry, 0, 8), slot);
	save(entry, argument(entry, has_text ? 2 : 1, 8), slot + 1);

	site_fetch_return_value(leave->site, &status, NULL);
	status.bytes = 4;
	require_zero(leave, status);
	probe_add_fetch(leave,
			(struct kstrobe_fetch){ .base = KSTROBE_BASE_SLOT, .index = slot, .loads = 1, .bytes = 8 });
	probe_add_fetch(leave, (struct kstrobe_fetch){ .base = KSTROBE_BASE_SLOT,
						       .index = slot + 1,
						       .type = has_text ? KSTROBE_VALUE_STRING : KSTROBE_VALUE_NUMBER,
						       .bytes = has_text ? KSTROBE_MAX_STRING_BYTES : 8 });
}

static gboolean add_pair(const struct probe_plan *plan, const struct api_function *function, Site *site, GError **error)
{
	Probe *leave = probe_create(site, TRUE, error), *entry = leave ? probe_create(site, FALSE, error) : NULL;

	if (!leave)
		return FALSE;
	entry->data = leave->data = (void *)function;
	entry->request.source = leave->request.source = plan->source;
	(launches(function) ? set_up_launch : set_up_naming)(function, entry, leave);
	g_ptr_array_add(plan->probes, leave);
	g_ptr_array_add(plan->probes, entry);
	return TRUE;
}

/* A program may have the runtime linked into it, and loads the driver only when it first needs it. */
static gboolean find_sites(const struct probe_plan *plan, GPtrArray *sites, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (gsize i = 0; i < G_N_ELEMENTS(functions); i++)
		g_string_append_printf(names, "%s%s", i ? "\n" : "", functions[i].name);
	if (targets_have_files(plan) && !targets_find_functions(plan, names->str, sites, error))
		return FALSE;

	for (const char *const *library = (const char *const[]){ "libcudart", "libcuda", NULL }; *library; library++) {
		g_autoptr(GError) failure = NULL;

		if (!targets_find_in_file(plan, *library, names->str, sites, &failure) &&
		    !g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return FALSE;
		}
	}
	return sites->len ||
	       error_failed(error, "found neither CUDA's runtime nor its driver; put the folder of "
				   "libcudart in LD_LIBRARY_PATH, or use -p once the program has loaded it");
}

gboolean cuda_probes_add(const struct probe_plan *plan, GError **error)
{
	g_autoptr(GPtrArray) sites = site_array_create();

	if (!find_sites(plan, sites, error))
		return FALSE;
	for (guint i = 0; i < sites->len; i++)
		for (gsize j = 0; j < G_N_ELEMENTS(functions); j++)
			if (g_str_equal(((Site *)sites->pdata[i])->name, functions[j].name) &&
			    !add_pair(plan, &functions[j], sites->pdata[i], error))
				return FALSE;
	return TRUE;
}

gboolean cuda_probes_read_launch(const Probe *probe, const struct kstrobe_sample *sample, struct cuda_launch *launch)
{
	const struct api_function *function = probe->data;
	struct probe_value values[KSTROBE_MAX_FETCHES];
	const struct probe_value *size = &values[LAUNCH_SIZES];

	if (!launches(function) || !probe_read_values(probe, sample, values))
		return FALSE;
	launch->kernel = values[LAUNCH_KERNEL].number;
	for (guint i = 0; i < 6; i++) {
		gboolean shares_register = function->signature == LAUNCH_DIM3 && i % 3 == 1;

		(i < 3 ? launch->grid : launch->block)[i % 3] =
			shares_register ? size[-1].number >> 32 : size++->number;
	}
	return TRUE;
}

gboolean cuda_probes_read_naming(const Probe *probe, const struct kstrobe_sample *sample, struct cuda_naming *naming)
{
	struct probe_value values[KSTROBE_MAX_FETCHES];

	if (launches(probe->data) || !probe_read_values(probe, sample, values))
		return FALSE;
	*naming = (struct cuda_naming){ values[NAMING_HANDLE].number, values[NAMING_MEANING].text,
					values[NAMING_MEANING].number };
	return TRUE;
}
