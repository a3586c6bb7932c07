/* SPDX-License-Identifier: GPL-2.0 */
/* What the path of a cgroup tells, by the ways in which systemd, container runtimes and the kubelet name them. */
#pragma once

#include <glib.h>

/* Each is NULL if the path has none. */
typedef struct cgroup_owners {
	char *slice;
	char *unit;
	char *container; /* its id, or for LXC its name */
	char *pod;	 /* its uid */
} CgroupOwners;

void cgroup_path_parse(const char *path, CgroupOwners *owners);
void cgroup_owners_deinit(CgroupOwners *owners);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CgroupOwners, cgroup_owners_deinit)
