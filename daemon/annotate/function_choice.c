// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/function_choice.h"

#include <string.h>

#include "lib/error.h"
#include "lib/short_name.h"

#define MAX_LISTED 12

enum fit {
	FIT_NONE,
	FIT_SIMILAR, /* only to be suggested */
	FIT_LAST_PART,
	FIT_SHORT_NAME,
	FIT_EXACT,
};

static enum fit fit_of(const char *typed, const char *name, const char *linkage_name)
{
	g_autofree char *brief = short_name(name, linkage_name);
	gssize before = (gssize)strlen(brief) - (gssize)strlen(typed);

	if (g_str_equal(typed, name) || g_str_equal(typed, linkage_name))
		return FIT_EXACT;
	if (g_str_equal(typed, brief))
		return FIT_SHORT_NAME;
	if (before > 0 && g_str_equal(brief + before, typed) && strchr(":./", brief[before - 1]))
		return FIT_LAST_PART;
	return strcasestr(name, typed) || (strlen(brief) > 2 && strcasestr(typed, brief)) ? FIT_SIMILAR : FIT_NONE;
}

static char *list_names(GHashTable *names)
{
	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
	GString *text = g_string_new(NULL);
	guint count = 0;

	for (const GList *name = sorted; name && count < MAX_LISTED; name = name->next, count++)
		g_string_append_printf(text, "\n%s", (const char *)name->data);
	if (g_hash_table_size(names) > count)
		g_string_append_printf(text, "\nand %u more", g_hash_table_size(names) - count);
	return g_string_free(text, FALSE);
}

char *function_choose(const Profile *profile, const char *typed, GError **error)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *list = NULL;
	enum fit best = FIT_SIMILAR;

	for (guint32 id = 1; id <= intern_count(profile->functions); id++) {
		const struct function *function = profile_function(profile, id);
		const char *name = profile_string(profile, function->name);
		enum fit fit = fit_of(typed, name, profile_string(profile, function->linkage_name));

		if (fit < best || !*name)
			continue;
		if (fit > best)
			g_hash_table_remove_all(names);
		best = fit;
		g_hash_table_add(names, (void *)name);
	}

	if (best > FIT_SIMILAR && g_hash_table_size(names) == 1) {
		g_autoptr(GList) only = g_hash_table_get_keys(names);

		return g_strdup(only->data);
	}

	list = list_names(names);
	if (best > FIT_SIMILAR)
		error_usage(error, "'%s' fits several functions; name one of these:%s", typed, list);
	else if (*list)
		error_failed(error, "no sampled function is named '%s'; these are like it:%s", typed, list);
	else
		error_failed(error, "no sampled function is named '%s'; `kstrobe report` lists those that are", typed);
	return NULL;
}
