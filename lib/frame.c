// SPDX-License-Identifier: GPL-2.0
#include "lib/frame.h"

#include <string.h>

#include "lib/short_name.h"
#include "lib/text.h"

static char *name_by_offset(const Profile *profile, const struct location *location)
{
	const char *path = profile_string(profile, profile_binary(profile, location->binary)->path);
	const char *slash = strrchr(path, '/');

	if (!*path)
		return g_strdup(FRAME_UNKNOWN);
	return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", slash ? slash + 1 : path, location->offset);
}

static char *function_name(const Profile *profile, const struct function *function, const struct view *view)
{
	const char *name = profile_string(profile, function->name ?: function->linkage_name);

	if (!*name)
		return NULL;
	return view->short_names ? short_name(name, profile_string(profile, function->linkage_name)) : g_strdup(name);
}

char *frame_name(const Profile *profile, const struct location *location, guint32 line, const struct view *view)
{
	const struct line *place = profile_line(profile, line);
	const struct function *function = profile_function(profile, place->function);
	g_autofree char *name = function_name(profile, function, view) ?: name_by_offset(profile, location);
	const char *file = profile_string(profile, function->file);

	if (!view->lines || !*file)
		return g_steal_pointer(&name);
	if (!place->number)
		return g_strdup_printf("%s (%s)", name, file);
	return g_strdup_printf("%s (%s:%u)", name, file, place->number);
}

static const char *path_or_stand_in(const Profile *profile, const struct location *location, guint32 path)
{
	const struct function *function = profile_function(profile, profile_line(profile, location->line)->function);

	if (path)
		return profile_string(profile, path);
	if (location->kind == FRAME_MARKER)
		return profile_string(profile, function->name);
	return location->kind == FRAME_KERNEL ? "[kernel]" : FRAME_UNKNOWN;
}

const char *frame_binary_name(const Profile *profile, const struct location *location)
{
	return path_or_stand_in(profile, location, profile_binary(profile, location->binary)->path);
}

const char *frame_file_name(const Profile *profile, const struct location *location, guint32 line)
{
	return path_or_stand_in(profile, location,
				profile_function(profile, profile_line(profile, line)->function)->file);
}

const char *frame_text(const struct frame *frame, const char *key)
{
	if (g_str_equal(key, KEY_KIND))
		return frame_kind_name(frame);
	if (g_str_equal(key, KEY_FILE))
		return frame->file;
	return g_str_equal(key, KEY_BINARY) ? frame->binary : frame->name;
}

gboolean frame_name_is_marker(const char *name)
{
	return g_str_equal(name, FRAME_TRUNCATED) || g_str_equal(name, FRAME_INCOMPLETE) ||
	       g_str_equal(name, FRAME_WOKEN_BY);
}

char *frame_title(const struct frame *frame, const char *kernel_mark)
{
	g_autofree char *title = NULL;

	if (frame->kind == CALL_KERNEL)
		title = g_strconcat(frame->name, kernel_mark, NULL);
	else if (frame->kind == CALL_NUMBER_LABEL)
		title = g_strdup_printf("%s %s", frame->key, frame->name);
	else if (frame->kind == CALL_MISSING_LABEL)
		title = g_strdup_printf("[no %s]", frame->key);
	else if (!frame->name[strspn(frame->name, " ")])
		title = g_strdup("[unnamed]");
	return text_for_terminal(title ? title : frame->name);
}

char *frame_full_title(const struct frame *frame, const char *kernel_mark)
{
	g_autoptr(GString) place = g_string_new(frame->file);
	g_autofree char *name = NULL;

	if ((*frame->name || *frame->binary) && g_str_equal(frame->file, FRAME_UNKNOWN))
		g_string_truncate(place, 0);
	else if (frame->line)
		g_string_append_printf(place, ":%u", frame->line);
	if (*frame->binary && !g_str_equal(frame->binary, place->str))
		g_string_append_printf(place, "%s%s", place->len ? " in " : "", frame->binary);

	if (!place->len || g_str_equal(place->str, frame->name))
		return frame_title(frame, kernel_mark);
	name = *frame->name ? g_strdup_printf("%s (%s)", frame->name, place->str) : g_strdup(place->str);
	return frame_title(&(struct frame){ .name = name, .kind = frame->kind }, kernel_mark);
}

const char *frame_kind_name(const struct frame *frame)
{
	static const char *const names[] = { [CALL_USER] = "user", [CALL_KERNEL] = "kernel", [CALL_MARKER] = "marker" };

	return frame->kind < G_N_ELEMENTS(names) ? names[frame->kind] : "label";
}

int frame_compare(const struct frame *a, const struct frame *b)
{
	int order = strcmp(a->name, b->name);

	if (!order)
		order = strcmp(a->binary, b->binary);
	if (!order)
		order = strcmp(a->file, b->file);
	if (!order)
		order = (a->line > b->line) - (a->line < b->line);
	return order ? order : (int)a->kind - (int)b->kind;
}
