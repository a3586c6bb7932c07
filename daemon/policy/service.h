/* SPDX-License-Identifier: GPL-2.0 */
/* A service of the config: what belongs to it, and where that is now. */
#pragma once

#include <glib.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* A task belongs to it if it matches any one pattern. Each list may be NULL. */
struct service {
	char *name;
	GStrv units, cgroups, containers, executables;
	GPtrArray *schemas;
};

/* Either may be empty. */
gboolean service_has(const struct service *service, const char *cgroup, const char *executable);

/* The folders of its outermost cgroups, sorted. */
GStrv service_find_cgroups(const struct service *service);

/* Its processes, of pid_t. */
GArray *service_find_processes(const struct service *service);
