// SPDX-License-Identifier: GPL-2.0
#include "daemon/doctor/checks.h"

#define EVENT_SOURCES "/sys/bus/event_source/devices"

struct finding *check_pmu(const Host *host)
{
	g_autofree char *folder = g_build_filename(host->root, EVENT_SOURCES, NULL);
	g_autoptr(GDir) sources = g_dir_open(folder, 0, NULL);
	const char *name;

	/* A CPU's own PMU is "cpu" on most x86 machines. On hybrid ones and on Arm it has a list named "cpus". */
	while (sources && (name = g_dir_read_name(sources)))
		if (g_str_equal(name, "cpu") || host_has(host, EVENT_SOURCES "/%s/cpus", name))
			return finding_create(VERDICT_NOTE, "there is a PMU (%s), for events such as cycles", name);

	return finding_create(VERDICT_NOTE, "there is no PMU, so the timer takes the samples");
}

struct finding *check_kernel_names(const Host *host)
{
	g_autofree char *level = host_read(host, "/proc/sys/kernel/kptr_restrict");

	if (!level)
		return NULL;
	if (g_ascii_strtoll(level, NULL, 10) < 2)
		return finding_create(VERDICT_NOTE, "kernel.kptr_restrict is %s, so root can name kernel frames",
				      level);

	return finding_remedy(
		finding_create(VERDICT_NOTE, "kernel.kptr_restrict is %s, so kernel frames have no names", level),
		"`sysctl kernel.kptr_restrict=1` shows them to root");
}

struct finding *check_perf_events(const Host *host)
{
	g_autofree char *level = host_read(host, "/proc/sys/kernel/perf_event_paranoid");

	if (!level)
		return finding_create(VERDICT_NOTE, "this kernel has no perf events, so `--source perf` cannot work");

	return finding_create(VERDICT_NOTE,
			      "kernel.perf_event_paranoid is %s; it limits only `--source perf` without root", level);
}
