// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/targets.h"

#include <string.h>

#include "daemon/profilers/members.h"
#include "lib/error.h"

#define FILE_KERNEL "kernel"
/* Of cgroups: each one's mappings are read. */
#define MAX_PROCESSES 1024

/* The FILE of a pattern, or NULL. @name is set to the rest. */
static char *split_pattern(const char *pattern, const char **name)
{
	const char *colon = pattern + strcspn(pattern, ":[(<");
	gboolean has_file = *colon == ':' && colon[1] != ':';

	*name = has_file ? colon + 1 : pattern;
	return has_file ? g_strndup(pattern, colon - pattern) : NULL;
}

gboolean targets_name_a_path(char *const *patterns)
{
	for (const char *name; patterns && *patterns; patterns++) {
		g_autofree char *file = split_pattern(*patterns, &name);

		if (file && strchr(file, '/'))
			return TRUE;
	}
	return FALSE;
}

void targets_list_cgroups(char *const *cgroups, GArray *pids)
{
	for (; cgroups && *cgroups; cgroups++) {
		g_autofree char *folder = capture_cgroup_folder(*cgroups);

		members_list_processes(folder, pids);
	}
}

/* Our own child has yet to exec, so its mappings say nothing. */
static GArray *list_processes(const struct capture_options *capture)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	if (!capture->await_exec)
		g_array_append_vals(pids, capture->pids->data, capture->pids->len);
	targets_list_cgroups(capture->cgroups, pids);
	return capture->cgroups ? g_array_set_size(pids, MIN(pids->len, MAX_PROCESSES)) : pids;
}

static guint hash_place(const void *key)
{
	const Site *site = key;

	return site->file ? (guint)site->offset : g_str_hash(site->symbol);
}

static gboolean is_same_place(const void *a, const void *b)
{
	const Site *left = a, *right = b;

	return left->file == right->file &&
	       (left->file ? left->offset == right->offset : g_str_equal(left->symbol, right->symbol));
}

/* Takes @found, which is NULL after an error. */
static gboolean add_new(GPtrArray *sites, GPtrArray *found, GError **error)
{
	g_autoptr(GHashTable) places = g_hash_table_new(hash_place, is_same_place);
	g_autoptr(GPtrArray) owned = found;

	for (guint i = 0; i < sites->len; i++)
		g_hash_table_add(places, sites->pdata[i]);
	for (guint i = 0; found && i < found->len; i++) {
		if (!g_hash_table_add(places, found->pdata[i]))
			continue;
		if (sites->len == KSTROBE_MAX_PROBES)
			return error_usage(error, "over %d functions match; narrow the pattern", KSTROBE_MAX_PROBES);
		g_ptr_array_add(sites, site_ref(found->pdata[i]));
	}
	return found != NULL;
}

/* A process may have ended, or lack the file. That is an error only if it holds for all of them. */
static gboolean find_in_processes(const struct probe_plan *plan, const GArray *pids, const char *file,
				  const char *pattern, GPtrArray *sites, GError **error)
{
	guint lacking = 0;

	for (guint i = 0; i < pids->len; i++) {
		g_autoptr(GError) failure = NULL;
		GPtrArray *found =
			site_finder_functions(plan->finder, g_array_index(pids, pid_t, i), file, pattern, &failure);

		if (!add_new(sites, found, &failure) &&
		    (!g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT) || ++lacking == pids->len)) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return FALSE;
		}
	}
	return TRUE;
}

gboolean targets_have_files(const struct probe_plan *plan)
{
	return plan->targets->command || plan->capture->pids->len || plan->capture->cgroups;
}

gboolean targets_find_functions(const struct probe_plan *plan, const char *pattern, GPtrArray *sites, GError **error)
{
	g_autoptr(GArray) pids = list_processes(plan->capture);
	const char *command = plan->targets->command;

	if (command && !pids->len)
		return add_new(sites, site_finder_functions_of_command(plan->finder, command, pattern, error), error);
	return find_in_processes(plan, pids, "*", pattern, sites, error);
}

gboolean targets_find_in_file(const struct probe_plan *plan, const char *file, const char *pattern, GPtrArray *sites,
			      GError **error)
{
	g_autoptr(GArray) pids = list_processes(plan->capture);

	if (!pids->len)
		return add_new(sites, site_finder_functions(plan->finder, 0, file, pattern, error), error);
	return find_in_processes(plan, pids, file, pattern, sites, error);
}

static gboolean find_pattern(const struct probe_plan *plan, const char *pattern, GPtrArray *sites, GError **error)
{
	const char *name;
	g_autofree char *file = split_pattern(pattern, &name);

	if (file && !g_ascii_strcasecmp(file, FILE_KERNEL))
		return add_new(sites, site_finder_kernel_functions(plan->finder, name, error), error);
	if (file)
		return targets_find_in_file(plan, file, name, sites, error);
	if (!targets_have_files(plan))
		return error_usage(
			error,
			"for the whole system, --function must say where '%s' is: as FILE:%s, libc:%s or kernel:%s",
			name, name, name, name);
	return targets_find_functions(plan, name, sites, error);
}

GPtrArray *targets_find_named(const struct probe_plan *plan, GError **error)
{
	g_autoptr(GPtrArray) sites = site_array_create();

	for (char **pattern = plan->targets->functions; *pattern; pattern++) {
		g_autoptr(GPtrArray) found = site_array_create();

		if (!find_pattern(plan, *pattern, found, error))
			return NULL;
		if (!found->len) {
			error_failed(
				error,
				"no function matches '%s'; it may be inlined or stripped, or be in a library that is "
				"loaded later (FILE:NAME) or in the kernel (kernel:NAME)",
				*pattern);
			return NULL;
		}
		if (!add_new(sites, g_steal_pointer(&found), error))
			return NULL;
	}
	return g_steal_pointer(&sites);
}
