// SPDX-License-Identifier: GPL-2.0
#include "daemon/probes/kernel_functions.h"

#include <string.h>

#include "daemon/probes/tracefs.h"
#include "daemon/probes/wildcard.h"

static gboolean is_padding_or_part(const char *name)
{
	return g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_") ||
	       g_str_has_prefix(name, "__ftrace_invalid_address") || strstr(name, ".cold");
}

/* The name in a line of kallsyms, "ADDRESS TYPE NAME", if it is of code. */
static char *skip_address(char *line)
{
	char *space = strchr(line, ' ');

	return space && space[1] && strchr("tTW", space[1]) && space[2] ? space + 3 : NULL;
}

/* Cuts "NAME [MODULE]" after the name, and returns the module. */
static const char *split_module(char *name)
{
	char *end = name + strcspn(name, " \t"), *bracket = strchr(end, '[');

	*end = '\0';
	if (!bracket)
		return "";
	*strchrnul(bracket + 1, ']') = '\0';
	return bracket + 1;
}

GPtrArray *kernel_functions_list(const char *pattern, GError **error)
{
	g_autofree char *path = tracefs_path("available_filter_functions", NULL), *text = NULL;
	gboolean has_ftrace = path && g_file_get_contents(path, &text, NULL, NULL) && *text;
	const char *colon = strchr(pattern, ':');
	g_autofree char *modules = colon ? g_strndup(pattern, colon - pattern) : g_strdup("*");
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *sites;

	if (!has_ftrace) {
		g_clear_pointer(&text, g_free);
		if (!g_file_get_contents("/proc/kallsyms", &text, NULL, error))
			return NULL;
	}

	sites = site_array_create();
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char *name = has_ftrace ? line : skip_address(line);
		const char *module = name ? split_module(name) : NULL;

		if (name && *name && wildcard_match(colon ? colon + 1 : pattern, name) &&
		    wildcard_match(modules, module) && !is_padding_or_part(name) && !g_str_equal(module, "kstrobe") &&
		    g_hash_table_add(seen, name))
			g_ptr_array_add(sites, site_create(SITE_KERNEL, NULL, module, name, name));
	}
	return site_array_sort(sites);
}

GPtrArray *kernel_functions_find(const char *pattern, GError **error)
{
	const char *colon = strchr(pattern, ':'), *name = colon ? colon + 1 : pattern;
	g_autofree char *module = g_strndup(pattern, colon ? colon - pattern : 0);
	GPtrArray *sites;

	if (!wildcard_is_plain(pattern))
		return kernel_functions_list(pattern, error);
	sites = site_array_create();
	g_ptr_array_add(sites, site_create(SITE_KERNEL, NULL, module, name, name));
	return sites;
}
