/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of what a run profiles, and the patterns of --function: NAME, FILE:NAME or kernel:NAME. */
#pragma once

#include "daemon/profilers/probing.h"

/* Whether the run is of a command, processes or cgroups, and so has files of its own. */
gboolean targets_have_files(const struct probe_plan *plan);

/* Appends the processes in a capture's @cgroups, which may be NULL, and below them. */
void targets_list_cgroups(char *const *cgroups, GArray *pids);

/* Adds the sites that match in those files, but for those that @sites has already. */
gboolean targets_find_functions(const struct probe_plan *plan, const char *pattern, GPtrArray *sites, GError **error);

/* The same in the file or library @file, as those processes see it. */
gboolean targets_find_in_file(const struct probe_plan *plan, const char *file, const char *pattern, GPtrArray *sites,
			      GError **error);

/* All that --function names, each once. A pattern that matches nothing is an error. */
GPtrArray *targets_find_named(const struct probe_plan *plan, GError **error);

/* Whether the FILE of any of @patterns, which may be NULL, is a path. */
gboolean targets_name_a_path(char *const *patterns);
