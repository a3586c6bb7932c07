// SPDX-License-Identifier: GPL-2.0
/* What the heap profiler says of each window. Its plan needs an installed library, so its state is made here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "daemon/profilers/heap/heap.c" /* NOLINT(bugprone-suspicious-include) */

#define PERIOD 1000

static void allocate(Heap *heap, guint64 time_ns, guint64 weight)
{
	Probe probe = { .site = &(Site){ .name = "allocated" } };
	struct {
		struct kstrobe_sample sample;
		struct kstrobe_probe_hit hit;
		guint64 values[ARGUMENTS];
	} record = {
		.sample = { .record = { .size = sizeof(record), .time_ns = time_ns },
			    .task = { .pid = getpid(), .tid = getpid() } },
		.hit.section = { sizeof(record) - sizeof(record.sample), KSTROBE_SECTION_PROBE },
		.values = { [ADDRESS] = 0x1000, [SIZE] = 8, [WEIGHT] = weight, [USUAL_WEIGHT] = PERIOD },
	};

	for (guint i = 0; i < ARGUMENTS; i++)
		probe_add_fetch(&probe, (struct kstrobe_fetch){ .type = KSTROBE_VALUE_NUMBER });
	assert_true(heap_probing.arrive(heap, &probe, &record.sample));
}

static gboolean tells_of_cap(Heap *heap, guint64 start_ns, guint64 end_ns)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);

	heap_probing.complete_window(heap, &(Window){ .start_ns = start_ns, .end_ns = end_ns, .notices = notices });
	return notices->len && strstr(notices->pdata[0], "fewer that weigh more");
}

static void notice_of_the_rate_cap_ends_with_the_storm(void **state G_GNUC_UNUSED)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	struct capture_options capture = { .pids = g_array_append_vals(pids, &(pid_t){ getpid() }, 1) };
	Processes *processes = processes_create();
	Heap *heap = g_new(Heap, 1);

	*heap = (Heap){ .ledger = ledger_create(processes), .jemalloc = jemalloc_watch_create(&capture) };
	allocate(heap, 15, PERIOD);
	assert_false(tells_of_cap(heap, 10, 20));

	/* The drain is ahead, and an earlier window must not use the notice up. */
	allocate(heap, 35, 2 * PERIOD);
	tells_of_cap(heap, 20, 30);
	assert_true(tells_of_cap(heap, 30, 40));

	allocate(heap, 45, PERIOD);
	assert_false(tells_of_cap(heap, 40, 50));
	heap_probing.destroy(heap);
	processes_destroy(processes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(notice_of_the_rate_cap_ends_with_the_storm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
