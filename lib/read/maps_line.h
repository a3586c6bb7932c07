/* SPDX-License-Identifier: GPL-2.0 */
/* A line of /proc/PID/maps. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* An executable mapping, as perf or /proc tells of it. */
struct mapping_report {
	guint64 start, end, offset;
	dev_t device;
	guint64 inode;
	const char *path;
	guint64 time_ns;
	gboolean is_shared;
};

/* Sets all but the time. The path points into @line. */
gboolean maps_line_parse(char *line, gboolean only_executable, struct mapping_report *report);
