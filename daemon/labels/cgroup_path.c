// SPDX-License-Identifier: GPL-2.0
#include "daemon/labels/cgroup_path.h"

#include <string.h>

#define ID	    "[0-9a-f]{64}"
#define UID	    "[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}"
#define FOLDER_ENDS "(?=/|$)"

enum pattern {
	PATTERN_CONTAINER,
	PATTERN_POD,
	PATTERN_UNIT,
	PATTERN_COUNT
};

/* Each has one group, in every branch. Of several containers or pods, the greedy start picks the innermost. */
static const char *const patterns[PATTERN_COUNT] = {
	/* ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID, but neither a container's monitor nor Podman's pod. */
	[PATTERN_CONTAINER] = "^.*(?|/(?:[^/]*[-:])?(?<!conmon-|/libpod_parent/)(" ID ")(?:\\.scope)?"
			      "|/lxc\\.payload[./]([^/]+)|(?<![^/])lxc/([^/]+))" FOLDER_ENDS,
	/* A static pod has a hash for its uid. */
	[PATTERN_POD] = "^.*(?|[-/]pod(" UID "|[0-9a-f]{32})|(?:libpod_pod_|/libpod_parent/)(" ID "))(?=\\.slice|/|$)",
	/* Slices, and then a unit. Below that, only a user's service manager has units of this host. */
	[PATTERN_UNIT] = "^(?:/[^/]+\\.slice)*(?:/user@\\d+\\.service(?:/[^/]+\\.slice)*)?"
			 "/_?([^/]+\\.(?:service|scope|socket|mount|swap))" FOLDER_ENDS,
};

static char *find(enum pattern pattern, const char *path)
{
	static GRegex *compiled[PATTERN_COUNT];
	g_autoptr(GMatchInfo) match = NULL;

	if (g_once_init_enter(&compiled[pattern]))
		g_once_init_leave(&compiled[pattern], g_regex_new(patterns[pattern], G_REGEX_RAW, 0, NULL));
	return g_regex_match(compiled[pattern], path, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* The last of the slices that the path begins with. */
static char *find_slice(const char *path)
{
	g_auto(GStrv) folders = g_strsplit(path, "/", -1);
	const char *slice = NULL;

	for (guint i = 1; *folders && folders[i] && g_str_has_suffix(folders[i], ".slice"); i++)
		slice = folders[i];
	return g_strdup(slice);
}

void cgroup_path_parse(const char *path, CgroupOwners *owners)
{
	*owners = (CgroupOwners){ find_slice(path), find(PATTERN_UNIT, path), find(PATTERN_CONTAINER, path),
				  find(PATTERN_POD, path) };

	/* A dash would nest slices, so the kubelet writes underscores there. */
	if (owners->pod)
		g_strdelimit(owners->pod, "_", '-');
}

void cgroup_owners_deinit(CgroupOwners *owners)
{
	g_free(owners->slice);
	g_free(owners->unit);
	g_free(owners->container);
	g_free(owners->pod);
}
