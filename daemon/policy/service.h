/* SPDX-License-Identifier: GPL-2.0 */
/* A service of the config: what belongs to it. */
#pragma once

#include "daemon/labels/cgroup_path.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* A task belongs to it if it matches any one pattern. Each list may be NULL. */
struct service {
	char *name;
	GStrv units, cgroups, containers, executables;
	GPtrArray *schemas;
};

/* To be tried with many services. It begins with its path alone, which may be empty; the caller deinits the owners. */
struct service_cgroup {
	const char *path; /* below CGROUP_ROOT */
	CgroupOwners owners;
	gboolean is_parsed;
};

gboolean service_has_cgroup(const struct service *service, struct service_cgroup *cgroup);

/* @path may be empty or NULL. */
gboolean service_has_executable(const struct service *service, const char *path);
