/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One look at the host, to find where services are. Each cgroup and process is read once at most, when it is first
 * needed, however many services ask. For one thread.
 */
#pragma once

#include "daemon/policy/service.h"

typedef struct census Census;

Census *census_create(void);

/* For tests: the cgroups and the host's pressure are below @root, which must outlast it. Processes are the host's. */
Census *census_create_below(const char *root);

void census_destroy(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_destroy)

/* The folders of the service's outermost cgroups, sorted. */
GStrv census_find_cgroups(Census *census, const struct service *service);

/* Its processes, of pid_t. */
GArray *census_find_processes(Census *census, const struct service *service);

/* The folder with the pressure of the whole host. */
char *census_pressure_folder(const Census *census);
