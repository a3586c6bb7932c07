// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/service.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#include "daemon/labels/cgroup_path.h"
#include "daemon/maps/mapped_file.h"
#include "daemon/maps/procfs.h"
#include "lib/text.h"

/* As container runtimes print ids. */
#define SHORT_ID_DIGITS 12

static gboolean is_unit(const char *pattern, const char *unit)
{
	g_autofree char *as_service = g_strconcat(pattern, ".service", NULL);

	return !fnmatch(pattern, unit, FNM_NOESCAPE) || !fnmatch(as_service, unit, FNM_NOESCAPE);
}

static gboolean is_container(const char *pattern, const char *container)
{
	return !fnmatch(pattern, container, 0) ||
	       (strlen(pattern) >= SHORT_ID_DIGITS && strlen(container) == 64 && g_str_has_prefix(container, pattern));
}

static gboolean is_in_cgroup(const char *pattern, const char *cgroup)
{
	g_autofree char *whole = g_canonicalize_filename(
		pattern + (g_str_has_prefix(pattern, CGROUP_ROOT "/") ? strlen(CGROUP_ROOT) : 0), "/");

	return !whole[1] || !fnmatch(whole, cgroup, FNM_PATHNAME | FNM_LEADING_DIR | FNM_NOESCAPE);
}

static gboolean is_executable(const char *pattern, const char *path)
{
	const char *slash = strrchr(path, '/');

	return !fnmatch(pattern, strchr(pattern, '/') || !slash ? path : slash + 1, 0);
}

static gboolean matches_any(GStrv patterns, const char *text, gboolean (*matches)(const char *, const char *))
{
	for (; patterns && text && *text && *patterns; patterns++)
		if (matches(*patterns, text))
			return TRUE;
	return FALSE;
}

gboolean service_has(const struct service *service, const char *cgroup, const char *executable)
{
	g_auto(CgroupOwners) owners = {};

	if (*cgroup && (service->units || service->containers))
		cgroup_path_parse(cgroup, &owners);
	return matches_any(service->executables, executable, is_executable) ||
	       matches_any(service->cgroups, cgroup, is_in_cgroup) ||
	       matches_any(service->units, owners.unit, is_unit) ||
	       matches_any(service->containers, owners.container, is_container);
}

/* Appends the paths of the folders in @folder. */
static void list_children(const char *folder, GPtrArray *paths)
{
	DIR *listing = opendir(folder);

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
			g_ptr_array_add(paths, g_build_filename(folder, entry->d_name, NULL));
	if (listing)
		closedir(listing);
}

GStrv service_find_cgroups(const struct service *service)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	GPtrArray *found = g_ptr_array_new();

	if (service->units || service->cgroups || service->containers)
		g_ptr_array_add(folders, g_strdup(CGROUP_ROOT "/"));
	for (guint i = 0; i < folders->len; i++) {
		const char *folder = folders->pdata[i];

		if (service_has(service, folder + strlen(CGROUP_ROOT), ""))
			g_ptr_array_add(found, g_strdup(folder));
		else
			list_children(folder, folders);
	}
	g_ptr_array_sort(found, text_compare_pointers);
	g_ptr_array_add(found, NULL);
	return (GStrv)g_ptr_array_free(found, FALSE);
}

static void add_members(const char *cgroup, GArray *pids)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(folders, g_strdup(cgroup));
	for (guint i = 0; i < folders->len; i++) {
		g_autofree char *path = g_build_filename(folders->pdata[i], "cgroup.procs", NULL), *text = NULL;
		char *end;

		list_children(folders->pdata[i], folders);
		g_file_get_contents(path, &text, NULL, NULL);
		for (const char *at = text; at && g_ascii_isdigit(*at); at = end + (*end != '\0'))
			g_array_append_vals(pids, &(pid_t){ (pid_t)g_ascii_strtoll(at, &end, 10) }, 1);
	}
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

GArray *service_find_processes(const struct service *service)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_auto(GStrv) cgroups = service_find_cgroups(service);
	GArray *pids = g_array_copy(all);
	guint members;

	for (char **cgroup = cgroups; *cgroup; cgroup++)
		add_members(*cgroup, pids);
	g_array_sort(pids, compare_pids);
	members = pids->len;

	if (service->executables)
		procfs_list_processes(all);
	for (guint i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);
		g_autofree char *path = procfs_executable(pid);

		if (path && g_str_has_suffix(path, PATH_DELETED))
			path[strlen(path) - strlen(PATH_DELETED)] = '\0';
		if (matches_any(service->executables, path, is_executable) &&
		    !(members && bsearch(&pid, pids->data, members, sizeof(pid), compare_pids)))
			g_array_append_val(pids, pid);
	}
	return pids;
}
