// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/census.h"

#include <string.h>

#include "daemon/maps/mapped_file.h"
#include "daemon/maps/procfs.h"
#include "daemon/profilers/members.h"
#include "lib/text.h"

struct branch {
	char *folder;
	struct service_cgroup cgroup;
	GPtrArray *children; /* of struct branch; NULL until they are listed */
};

struct census {
	const char *root;
	struct branch *top;
	GArray *pids;		/* NULL until they are listed */
	GPtrArray *executables; /* of those; each may be NULL */
};

/* Takes @folder over. */
static struct branch *create_branch(const Census *census, char *folder)
{
	struct branch *branch = g_new(struct branch, 1);

	*branch =
		(struct branch){ .folder = folder, .cgroup.path = folder + strlen(census->root) + strlen(CGROUP_ROOT) };
	return branch;
}

static void destroy_branch(void *data)
{
	struct branch *branch = data;

	g_clear_pointer(&branch->children, g_ptr_array_unref);
	cgroup_owners_deinit(&branch->cgroup.owners);
	g_free(branch->folder);
	g_free(branch);
}

Census *census_create_below(const char *root)
{
	Census *census = g_new(Census, 1);

	*census = (Census){ .root = root, .executables = g_ptr_array_new_with_free_func(g_free) };
	census->top = create_branch(census, g_strconcat(root, CGROUP_ROOT "/", NULL));
	return census;
}

Census *census_create(void)
{
	return census_create_below("");
}

void census_destroy(Census *census)
{
	destroy_branch(census->top);
	g_clear_pointer(&census->pids, g_array_unref);
	g_ptr_array_unref(census->executables);
	g_free(census);
}

static GPtrArray *children_of(const Census *census, struct branch *branch)
{
	g_autoptr(GPtrArray) folders = NULL;

	if (branch->children)
		return branch->children;
	folders = g_ptr_array_new();
	members_list_children(branch->folder, folders);

	branch->children = g_ptr_array_new_full(folders->len, destroy_branch);
	for (guint i = 0; i < folders->len; i++)
		g_ptr_array_add(branch->children, create_branch(census, folders->pdata[i]));
	return branch->children;
}

GStrv census_find_cgroups(Census *census, const struct service *service)
{
	g_autoptr(GPtrArray) branches = g_ptr_array_new();
	GPtrArray *found = g_ptr_array_new();

	if (service->units || service->cgroups || service->containers)
		g_ptr_array_add(branches, census->top);
	for (guint i = 0; i < branches->len; i++) {
		struct branch *branch = branches->pdata[i];

		if (service_has_cgroup(service, &branch->cgroup))
			g_ptr_array_add(found, g_strdup(branch->folder));
		else
			g_ptr_array_extend(branches, children_of(census, branch), NULL, NULL);
	}
	g_ptr_array_sort(found, text_compare_pointers);
	g_ptr_array_add(found, NULL);
	return (GStrv)g_ptr_array_free(found, FALSE);
}

static void list_executables(Census *census)
{
	census->pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	procfs_list_processes(census->pids);
	for (guint i = 0; i < census->pids->len; i++) {
		char *path = procfs_executable(g_array_index(census->pids, pid_t, i));

		if (path && g_str_has_suffix(path, PATH_DELETED))
			path[strlen(path) - strlen(PATH_DELETED)] = '\0';
		g_ptr_array_add(census->executables, path);
	}
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

GArray *census_find_processes(Census *census, const struct service *service)
{
	g_auto(GStrv) cgroups = census_find_cgroups(census, service);
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	guint members;

	for (char **cgroup = cgroups; *cgroup; cgroup++)
		members_list_processes(*cgroup, pids);
	g_array_sort(pids, compare_pids);
	members = pids->len;

	if (service->executables && !census->pids)
		list_executables(census);
	for (guint i = 0; service->executables && i < census->pids->len; i++) {
		pid_t pid = g_array_index(census->pids, pid_t, i);

		if (service_has_executable(service, census->executables->pdata[i]) &&
		    !(members && bsearch(&pid, pids->data, members, sizeof(pid), compare_pids)))
			g_array_append_val(pids, pid);
	}
	return pids;
}

char *census_pressure_folder(const Census *census)
{
	return g_strconcat(census->root, "/proc/pressure", NULL);
}
