// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/clock.h"

#include <string.h>
#include <time.h>

static gint64 read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * (gint64)NS_PER_SECOND + now.tv_nsec;
}

gint64 clock_namespace_offset_ns(pid_t pid)
{
	g_autofree char *path =
		pid ? g_strdup_printf("/proc/%d/timens_offsets", pid) : g_strdup("/proc/self/timens_offsets");
	g_autofree char *text = NULL;
	gint64 seconds;
	char *rest;

	if (!g_file_get_contents(path, &text, NULL, NULL) || !g_str_has_prefix(text, "monotonic"))
		return 0;
	seconds = g_ascii_strtoll(text + strlen("monotonic"), &rest, 10);
	return seconds * (gint64)NS_PER_SECOND + g_ascii_strtoll(rest, NULL, 10);
}

guint64 clock_now_ns(void)
{
	static gint64 offset_ns;
	static gsize known;

	if (g_once_init_enter(&known)) {
		offset_ns = clock_namespace_offset_ns(0);
		g_once_init_leave(&known, 1);
	}
	return read_clock_ns(CLOCK_MONOTONIC) - offset_ns;
}

gint64 clock_to_unix_ns(guint64 time_ns)
{
	return read_clock_ns(CLOCK_REALTIME) - (gint64)(clock_now_ns() - time_ns);
}
