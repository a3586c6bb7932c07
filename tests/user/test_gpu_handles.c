// SPDX-License-Identifier: GPL-2.0
/* What the gpu profiler knows of kernels' handles. */
#include <unistd.h>

#include "daemon/profilers/gpu_handles.h"
#include "tests/user/profiles.h"

/* Above the kernel's highest. */
#define ENDED_PID (1 << 23)

static void server_keeps_its_names_while_jobs_come_and_go(void **state G_GNUC_UNUSED)
{
	g_autoptr(GpuHandles) handles = gpu_handles_create();

	for (guint handle = 1; handle <= 2000; handle++)
		gpu_handles_add(handles, getpid(), handle, "served", 0);
	for (guint i = 0; i < GPU_MAX_HANDLES; i++)
		gpu_handles_add(handles, ENDED_PID + i / 1000, i, "job", 0);

	assert_string_equal(gpu_handles_find(handles, getpid(), 1)->name, "served");
	assert_null(gpu_handles_find(handles, ENDED_PID, 1));
}

static void process_that_fills_the_table_loses_its_own_names(void **state G_GNUC_UNUSED)
{
	g_autoptr(GpuHandles) handles = gpu_handles_create();

	gpu_handles_add(handles, 1, 7, "modest", 0);
	for (guint handle = 1; handle < GPU_MAX_HANDLES; handle++)
		gpu_handles_add(handles, getpid(), handle, "greedy", 0);
	gpu_handles_add(handles, getpid(), GPU_MAX_HANDLES, "", 1);

	assert_string_equal(gpu_handles_find(handles, 1, 7)->name, "modest");
	assert_string_equal(gpu_handles_find(handles, getpid(), GPU_MAX_HANDLES)->name, "greedy");
	assert_null(gpu_handles_find(handles, getpid(), 1));
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(server_keeps_its_names_while_jobs_come_and_go),
		cmocka_unit_test(process_that_fills_the_table_loses_its_own_names),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
