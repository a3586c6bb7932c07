// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/pmu.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_COUNTERS 64

/* The kernel refuses a group that could never be on the PMU all at once. None of these is ever enabled. */
guint pmu_count_counters(void)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_HARDWARE,
					      .config = PERF_COUNT_HW_CPU_CYCLES,
					      .disabled = 1,
					      .enable_on_exec = 1,
					      .exclude_kernel = 1 };
	int events[MAX_COUNTERS];
	gboolean is_denied;
	guint count;

	for (count = 0; count < MAX_COUNTERS; count++) {
		events[count] = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, count ? *events : -1,
					     PERF_FLAG_FD_CLOEXEC);
		if (events[count] < 0)
			break;
		/* It counts only those that are enabled, or will be at an exec, and the leader holds the rest back. */
		attributes.disabled = attributes.enable_on_exec = 0;
	}

	is_denied = !count && (errno == EACCES || errno == EPERM || errno == ENOSYS);
	for (guint i = 0; i < count; i++)
		close(events[i]);
	return is_denied ? PMU_COUNTERS_UNKNOWN : count;
}
