// SPDX-License-Identifier: GPL-2.0
#include "lib/read/maps_line.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

/* "start-end rwxp offset major:minor inode   path" */
gboolean maps_line_parse(char *line, gboolean only_executable, struct mapping_report *report)
{
	guint major, minor;

	report->start = strtoull(line, &line, 16);
	if (*line != '-')
		return FALSE;
	report->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 5) < 5 || (only_executable && line[3] != 'x'))
		return FALSE;

	report->is_shared = line[4] == 's';
	report->offset = strtoull(line + 5, &line, 16);
	major = strtoul(line, &line, 16);
	if (*line != ':')
		return FALSE;
	minor = strtoul(line + 1, &line, 16);
	report->device = makedev(major, minor);
	report->inode = strtoull(line, &line, 10);
	report->path = line + strspn(line, " ");
	return TRUE;
}
