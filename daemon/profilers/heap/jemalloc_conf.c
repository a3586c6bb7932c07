// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/heap/jemalloc_conf.h"

#include <string.h>

#include "daemon/maps/procfs.h"

#define PREFIX_OPTION "prof_prefix:"

char *jemalloc_conf_dump_prefix(const char *options)
{
	g_auto(GStrv) items = g_strsplit(options ?: "", ",", -1);
	const char *prefix = "jeprof";
	gboolean is_on = FALSE;

	for (char **item = items; *item; item++) {
		if (g_str_has_prefix(*item, "prof:"))
			is_on = g_str_equal(*item, "prof:true");
		if (g_str_has_prefix(*item, PREFIX_OPTION))
			prefix = *item + strlen(PREFIX_OPTION);
	}
	return is_on ? g_strdup(prefix) : NULL;
}

char *jemalloc_conf_dump_prefix_of(pid_t pid)
{
	gsize size = 0;
	g_autofree char *environment = procfs_read(pid, "environ", &size);

	for (gsize at = 0; environment && at < size; at += strlen(environment + at) + 1)
		if (g_str_has_prefix(environment + at, JEMALLOC_CONF "="))
			return jemalloc_conf_dump_prefix(environment + at + strlen(JEMALLOC_CONF "="));
	return NULL;
}
