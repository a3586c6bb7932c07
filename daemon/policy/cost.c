// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/cost.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

static guint64 cpu_ns_of(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_SECOND +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US;
}

struct cost cost_measure(guint64 module_cpu_ns, guint64 buffer_bytes)
{
	g_autofree char *status = NULL;
	const char *anonymous =
		g_file_get_contents("/proc/self/status", &status, NULL, NULL) ? strstr(status, "RssAnon:") : NULL;
	struct rusage own, children;

	getrusage(RUSAGE_SELF, &own);
	getrusage(RUSAGE_CHILDREN, &children);
	return (struct cost){ cpu_ns_of(&own) + cpu_ns_of(&children), module_cpu_ns,
			      anonymous ? g_ascii_strtoull(anonymous + strlen("RssAnon:"), NULL, 10) << 10 : 0,
			      buffer_bytes, (guint64)own.ru_maxrss << 10 };
}

gboolean cost_guard_check(struct cost_guard *guard, const Config *config, struct cost cost, guint64 now_ns)
{
	guint64 cpu_ns = cost.daemon_cpu_ns + cost.module_cpu_ns;
	double capacity_ns = (double)(now_ns - guard->since_ns) * get_nprocs();

	if (guard->since_ns && now_ns - guard->since_ns < config->budget.window_ns)
		return FALSE;

	guard->overload = NULL;
	if (guard->since_ns && (double)(cpu_ns - guard->cpu_ns) > capacity_ns * (double)config->budget.cpu_ppm / 1e6)
		guard->overload = "kstrobe has taken more than budget.cpu";
	if (guard->since_ns && cost.own_bytes + cost.buffer_bytes > config->budget.memory_bytes)
		guard->overload = "kstrobe has taken more than budget.memory";
	guard->since_ns = now_ns;
	guard->cpu_ns = cpu_ns;
	return guard->overload != NULL;
}
