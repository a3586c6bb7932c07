// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/places.h"

#include <string.h>

#include "daemon/probes/kernel_functions.h"
#include "daemon/probes/wildcard.h"
#include "lib/error.h"
#include "lib/script/point.h"

static GPtrArray *find_sites(SiteFinder *finder, const struct script_point *point, pid_t pid, GError **error)
{
	char **parts = point->parts;

	switch (point->provider) {
	case PROVIDER_TRACEPOINT:
		return site_finder_tracepoints(finder, parts[0], parts[1], error);
	case PROVIDER_KPROBE:
	case PROVIDER_KRETPROBE:
		return site_finder_kernel_functions(finder, strchr(point->name, ':') + 1, error);
	case PROVIDER_USDT:
		return site_finder_usdts(finder, pid, *parts[0] ? parts[0] : "*",
					 parts[2] && *parts[1] ? parts[1] : "*", parts[2] ?: parts[1], error);
	default:
		return site_finder_functions(finder, pid, *parts[0] ? parts[0] : "*", parts[1], error);
	}
}

static void clear_place(void *data)
{
	struct place *place = data;

	g_clear_pointer(&place->site, site_unref);
	g_clear_pointer(&place->format, tracepoint_format_destroy);
}

static gboolean has_room(const GArray *places, guint more, GError **error)
{
	return places->len + more <= KSTROBE_MAX_PROBES ||
	       error_usage(error, "a script may have %d probes, and this would make it %u", KSTROBE_MAX_PROBES,
			   places->len + more);
}

static gboolean add_sites(GArray *places, struct place place, const GPtrArray *sites, GError **error)
{
	gboolean has_fields = script_action_has(place.action, NODE_FIELD);

	for (guint i = 0; i < sites->len; i++) {
		Site *site = sites->pdata[i];

		if (site->is_part && sites->len > 1)
			continue;
		if (has_fields && site->kind == SITE_TRACEPOINT) {
			place.format = tracepoint_format_read(site, error);
			if (!place.format)
				return FALSE;
		}
		place.site = site_ref(site);
		g_array_append_val(places, place);
	}
	return TRUE;
}

static gboolean add_point(GArray *places, SiteFinder *finder, struct place place, pid_t pid, GError **error)
{
	g_autoptr(GPtrArray) sites = NULL;

	if (place.point->provider < PROVIDER_TRACEPOINT) {
		if (!has_room(places, 1, error))
			return FALSE;
		g_array_append_val(places, place);
		return TRUE;
	}

	sites = find_sites(finder, place.point, pid, error);
	if (sites && !sites->len)
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
			    "nothing matches %s; `kstrobe script -l PATTERN` lists what there is", place.point->name);
	return sites && sites->len && has_room(places, sites->len, error) && add_sites(places, place, sites, error);
}

static gboolean add_action(GArray *places, SiteFinder *finder, const Script *script, const ScriptAction *action,
			   pid_t pid, GError **error)
{
	guint before = places->len;

	for (guint i = 0; i < action->points->len; i++) {
		const struct script_point *point = script_point_at(action, i);
		gboolean has_others = places->len > before || i + 1 < action->points->len;
		g_autoptr(GError) fault = NULL;

		if (add_point(places, finder, (struct place){ .action = action, .point = point }, pid, &fault))
			continue;
		if (!has_others || !g_error_matches(fault, G_FILE_ERROR, G_FILE_ERROR_NOENT))
			return script_refuse(script, point->place, error, "%s", fault->message);
		notice("%s:%u:%u: %s", script->name, point->place.line, point->place.column, fault->message);
	}
	return TRUE;
}

static gboolean has_user_returns(const Script *script)
{
	for (guint i = 0; i < script->actions->len; i++) {
		const ScriptAction *action = script->actions->pdata[i];

		for (guint j = 0; j < action->points->len; j++)
			if (script_point_at(action, j)->provider == PROVIDER_URETPROBE)
				return TRUE;
	}
	return FALSE;
}

GArray *places_find(const Script *script, pid_t pid, GError **error)
{
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct place));
	g_autoptr(SiteFinder) finder = site_finder_create();

	g_array_set_clear_func(places, clear_place);
	/* For its entries too, so that one search serves both. */
	site_finder_seek_exits(finder, has_user_returns(script));
	for (guint i = 0; i < script->actions->len; i++)
		if (!add_action(places, finder, script, script->actions->pdata[i], pid, error))
			return NULL;
	return g_steal_pointer(&places);
}

/* A pointer to what we do not know the size of is a plain number. */
static struct script_type type_of(const struct tracepoint_field *field)
{
	struct script_type type = { .kind = KIND_NUMBER };
	const char *star = strchr(field->type, '*');

	if (field->is_string)
		return (struct script_type){ .kind = KIND_STRING, .is_foreign = TRUE };

	if (field->count) {
		type.pointee_bytes = field->bytes / field->count;
		type.pointee_is_signed = field->is_signed;
	} else if (!star) {
		type.is_signed = field->is_signed;
	} else if (strchr(star + 1, '*')) {
		type.pointee_bytes = sizeof(guint64);
	} else if (g_str_has_suffix(field->type, "char *") || g_str_has_suffix(field->type, "int *")) {
		type.pointee_bytes = g_str_has_suffix(field->type, "int *") ? sizeof(int) : 1;
		type.pointee_is_signed = !strstr(field->type, "unsigned");
	}
	return type;
}

static gboolean find_type(void *data, const ScriptAction *action, const char *name, struct script_type *type,
			  GError **error)
{
	const GArray *places = data;
	gboolean is_first = TRUE;

	for (guint i = 0; i < places->len; i++) {
		const struct place *place = &g_array_index(places, struct place, i);
		const struct tracepoint_field *field;

		if (place->action != action)
			continue;
		if (!place->format)
			return error_usage(error, "only tracepoints have args, and %s is none", place->point->name);
		field = tracepoint_format_find(place->format, name);
		if (!field)
			return error_usage(
				error,
				"tracepoint:%s:%s has no field %s; `kstrobe script -lv` with its name lists them",
				place->site->group, place->site->name, name);

		if (is_first)
			*type = type_of(field);
		else if (type->kind != type_of(field).kind || type->pointee_bytes != type_of(field).pointee_bytes)
			return error_usage(error, "%s has different types in this action's tracepoints", name);
		is_first = FALSE;
	}
	return TRUE;
}

struct script_fields places_fields(GArray *places)
{
	return (struct script_fields){ find_type, places };
}

static gboolean list_point(GPtrArray *lines, const char *text, const char *filter, pid_t pid, gboolean shows_fields,
			   GError **error)
{
	g_autoptr(SiteFinder) finder = site_finder_create();
	g_autoptr(GPtrArray) sites = NULL;
	g_autofree char *last = NULL;
	struct script_point point;
	gboolean at_return;

	if (!script_point_parse(text, NULL, &point, error))
		return FALSE;
	at_return = point.provider == PROVIDER_KRETPROBE || point.provider == PROVIDER_URETPROBE;
	if (point.provider == PROVIDER_KPROBE || point.provider == PROVIDER_KRETPROBE)
		sites = kernel_functions_list(strchr(point.name, ':') + 1, error);
	else if (point.provider >= PROVIDER_TRACEPOINT)
		sites = find_sites(finder, &point, pid, error);
	else
		error_usage(error, "-l lists tracepoints, kprobes, uprobes and USDTs");
	script_point_deinit(&point);

	for (guint i = 0; sites && i < sites->len; i++) {
		const Site *site = sites->pdata[i];
		g_autofree char *name = site_describe(site, at_return);
		g_autoptr(TracepointFormat) format = NULL;

		if (!wildcard_match(filter, name) || !g_strcmp0(name, last))
			continue;
		g_ptr_array_add(lines, g_strdup(name));
		g_free(last);
		last = g_steal_pointer(&name);

		format = shows_fields && site->kind == SITE_TRACEPOINT ? tracepoint_format_read(site, NULL) : NULL;
		for (guint j = 0; format && j < format->fields->len; j++)
			g_ptr_array_add(
				lines,
				g_strconcat("    ",
					    g_array_index(format->fields, struct tracepoint_field, j).declaration,
					    NULL));
	}
	return sites != NULL;
}

GPtrArray *places_list(const char *pattern, pid_t pid, gboolean shows_fields, GError **error)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	const char *colon = strchr(pattern, ':');
	gboolean is_listed;

	if (!colon || pattern[strcspn(pattern, ":*")] == '*') {
		is_listed = list_point(lines, "kprobe:*", pattern, pid, shows_fields, error) &&
			    list_point(lines, "tracepoint:*:*", pattern, pid, shows_fields, error);
	} else if ((g_str_has_prefix(pattern, "t:") || g_str_has_prefix(pattern, "tracepoint:")) &&
		   !strchr(colon + 1, ':')) {
		g_autofree char *filter = g_strconcat("tracepoint", colon, NULL);

		is_listed = list_point(lines, "tracepoint:*:*", filter, pid, shows_fields, error);
	} else if (g_ascii_tolower(*pattern) == 'u' && !strchr(colon + 1, ':')) {
		g_autofree char *all_of_file = g_strconcat(pattern, ":*", NULL);

		is_listed = list_point(lines, all_of_file, "*", pid, shows_fields, error);
	} else {
		is_listed = list_point(lines, pattern, "*", pid, shows_fields, error);
	}
	return is_listed ? g_steal_pointer(&lines) : NULL;
}
