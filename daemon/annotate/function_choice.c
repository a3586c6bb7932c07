// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/function_choice.h"

#include <string.h>

#include "lib/error.h"
#include "lib/frame.h"
#include "lib/short_name.h"
#include "lib/text.h"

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
	/* Reports show odd characters so. */
	g_autofree char *shown = strchr(typed, '\\') ? text_for_terminal(name) : NULL;
	gssize before = (gssize)strlen(brief) - (gssize)strlen(typed);

	if (g_str_equal(typed, name) || g_str_equal(typed, linkage_name))
		return FIT_EXACT;
	if (g_str_equal(typed, brief) || !g_strcmp0(typed, shown))
		return FIT_SHORT_NAME;
	if (before > 0 && g_str_equal(brief + before, typed) && strchr(":./", brief[before - 1]))
		return FIT_LAST_PART;
	return strcasestr(name, typed) || (strlen(brief) > 2 && strcasestr(typed, brief)) ? FIT_SIMILAR : FIT_NONE;
}

static char *remove_mark(const char *typed)
{
	G_STATIC_ASSERT(sizeof(KERNEL_MARK_TEXT) == sizeof(KERNEL_MARK_FOLDED));

	return g_strndup(typed, strlen(typed) - (function_is_marked(typed) ? strlen(KERNEL_MARK_TEXT) : 0));
}

static GPtrArray *find_best(const Profile *profile, const char *marked, enum fit *best)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autofree char *typed = remove_mark(marked);
	GPtrArray *names = g_ptr_array_new();

	for (guint32 id = 1; id <= intern_count(profile->functions); id++) {
		const struct function *function = profile_function(profile, id);
		const char *name = profile_string(profile, function->name);
		enum fit fit = fit_of(typed, name, profile_string(profile, function->linkage_name));

		if (fit < *best || !*name)
			continue;
		if (fit > *best) {
			g_hash_table_remove_all(seen);
			g_ptr_array_set_size(names, 0);
		}
		*best = fit;
		if (g_hash_table_add(seen, (void *)name))
			g_ptr_array_add(names, (void *)name);
	}
	g_ptr_array_sort(names, text_compare_pointers);
	return names;
}

gboolean function_is_marked(const char *typed)
{
	return g_str_has_suffix(typed, KERNEL_MARK_TEXT) || g_str_has_suffix(typed, KERNEL_MARK_FOLDED);
}

GPtrArray *function_candidates(const Profile *profile, const char *typed)
{
	return find_best(profile, typed, &(enum fit){ FIT_LAST_PART });
}

static char *list_names(const GPtrArray *names)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < MIN(names->len, MAX_LISTED); i++)
		g_string_append_printf(text, "\n%s", (const char *)names->pdata[i]);
	if (names->len > MAX_LISTED)
		g_string_append_printf(text, "\nand %u more", names->len - MAX_LISTED);
	return g_string_free(text, FALSE);
}

char *function_choose(const Profile *profile, const char *typed, GError **error)
{
	enum fit best = FIT_SIMILAR;
	g_autoptr(GPtrArray) names = find_best(profile, typed, &best);
	g_autofree char *list = list_names(names);

	if (best > FIT_SIMILAR && names->len == 1)
		return g_strdup(names->pdata[0]);

	if (best > FIT_SIMILAR)
		error_usage(error, "'%s' fits several functions; name one of these:%s", typed, list);
	else if (*list)
		error_failed(error, "no sampled function is named '%s'; these are like it:%s", typed, list);
	else
		error_failed(error, "no sampled function is named '%s'; `kstrobe report` lists those that are", typed);
	return NULL;
}
