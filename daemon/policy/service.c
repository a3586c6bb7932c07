// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/service.h"

#include <fnmatch.h>
#include <string.h>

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

gboolean service_has_cgroup(const struct service *service, struct service_cgroup *cgroup)
{
	if (!cgroup->is_parsed && (service->units || service->containers)) {
		cgroup_path_parse(cgroup->path, &cgroup->owners);
		cgroup->is_parsed = TRUE;
	}
	return matches_any(service->cgroups, cgroup->path, is_in_cgroup) ||
	       matches_any(service->units, cgroup->owners.unit, is_unit) ||
	       matches_any(service->containers, cgroup->owners.container, is_container);
}

gboolean service_has_executable(const struct service *service, const char *path)
{
	return matches_any(service->executables, path, is_executable);
}
