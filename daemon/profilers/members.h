/* SPDX-License-Identifier: GPL-2.0 */
/* What is in a cgroup now. Both take its folder, and append nothing if it has gone. */
#pragma once

#include <glib.h>

/* The folders of the cgroups directly below it, for g_free(). */
void members_list_children(const char *folder, GPtrArray *folders);

/* The processes in it and below it that our pid namespace has, of pid_t. */
void members_list_processes(const char *folder, GArray *pids);
