// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/members.h"

#include <dirent.h>
#include <sys/types.h>

void members_list_children(const char *folder, GPtrArray *folders)
{
	DIR *listing = opendir(folder);

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
			g_ptr_array_add(folders, g_build_filename(folder, entry->d_name, NULL));
	if (listing)
		closedir(listing);
}

void members_list_processes(const char *folder, GArray *pids)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(folders, g_strdup(folder));
	for (guint i = 0; i < folders->len; i++) {
		g_autofree char *path = g_build_filename(folders->pdata[i], "cgroup.procs", NULL), *text = NULL;

		members_list_children(folders->pdata[i], folders);
		g_file_get_contents(path, &text, NULL, NULL);
		for (char *at = text; at && g_ascii_isdigit(*at); at += *at == '\n') {
			pid_t pid = (pid_t)g_ascii_strtoll(at, &at, 10);

			if (pid)
				g_array_append_val(pids, pid);
		}
	}
}
