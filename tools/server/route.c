// SPDX-License-Identifier: GPL-2.0
#include "tools/server/route.h"

static gboolean leads_to(const char *path, const struct route *route)
{
	return g_str_has_suffix(route->path + 1, "/") ? g_str_has_prefix(path, route->path)
						      : g_str_equal(path, route->path);
}

const struct route *route_find(const struct route_group *groups, const char *method, const char *path, void **owner,
			       GError **error)
{
	g_autoptr(GString) methods = g_string_new(NULL);
	const struct route *near = NULL;

	for (const struct route_group *group = groups; group->routes; group++) {
		for (const struct route *route = group->routes; route->method; route++) {
			if (!leads_to(path, route))
				continue;
			*owner = group->owner;
			if (g_str_equal(method, route->method))
				return route;
			g_string_append_printf(methods, "%s%s", near ? " or " : "", route->method);
			near = route;
		}
	}
	if (near)
		http_fail(error, 405, "%s takes %s", near->path, methods->str);
	else
		http_fail(error, 404, "this %s " KSTROBE_VERSION " has no such route; docs/api.md lists them",
			  g_get_prgname());
	return NULL;
}
