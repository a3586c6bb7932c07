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

const char *frame_binary_name(const Profile *profile, const struct location *location)
{
	guint32 path = profile_binary(profile, location->binary)->path;
	const struct function *function = profile_function(profile, profile_line(profile, location->line)->function);

	if (path)
		return profile_string(profile, path);
	if (location->kind == FRAME_MARKER)
		return profile_string(profile, function->name);
	return location->kind == FRAME_KERNEL ? "[kernel]" : FRAME_UNKNOWN;
}

gboolean frame_name_is_marker(const char *name)
{
	return g_str_equal(name, FRAME_TRUNCATED) || g_str_equal(name, FRAME_INCOMPLETE);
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
	return order ? order : (int)a->kind - (int)b->kind;
}
