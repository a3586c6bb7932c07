// SPDX-License-Identifier: GPL-2.0
#include "lib/query/selection.h"

#include "lib/error.h"
#include "lib/query/grouping.h"
#include "lib/query/known_keys.h"
#include "lib/schema/schema.h"

Selection *selection_create(char *const *where, char *const *by, gboolean is_live, GError **error)
{
	g_autoptr(Selection) selection = g_new0(Selection, 1);

	selection->query = query_create();
	selection->is_live = is_live;
	selection->schemas = g_ptr_array_new_with_free_func((GDestroyNotify)schema_destroy);
	for (char *const *text = where; text && *text; text++)
		if (!query_add_where(selection->query, "--where", *text, error))
			return NULL;
	for (char *const *text = by; text && *text; text++)
		if (!query_add_keys(selection->query, "--by", *text, error))
			return NULL;

	if (by && !selection->query->keys->len) {
		error_usage(error, "--by needs a key, such as function, binary, thread or pid");
		return NULL;
	}
	return g_steal_pointer(&selection);
}

void selection_destroy(Selection *selection)
{
	query_destroy(selection->query);
	g_ptr_array_unref(selection->schemas);
	g_free(selection);
}

gboolean selection_add_schemas(Selection *selection, char *const *names, GError **error)
{
	if (names && g_strv_length((char **)names) > SELECTION_MAX_SCHEMAS)
		return error_usage(error, "--schema may be given at most %d times", SELECTION_MAX_SCHEMAS);

	for (char *const *name = names; name && *name; name++) {
		Schema *schema = schema_load(*name, NULL, error);

		if (!schema)
			return FALSE;
		g_ptr_array_add(selection->schemas, schema);
	}
	return TRUE;
}

void selection_mark(Selection *selection, Profile *batch)
{
	windows_mark(&selection->windows, selection->query, batch);
}

static gboolean mark_batch(Profile *batch, void *data)
{
	Selection *selection = data;

	if (selection->reading.hook && !selection->reading.hook(batch, selection->reading.data))
		return FALSE;
	selection_mark(selection, batch);
	return TRUE;
}

static void begin_path(const char *path, void *data)
{
	const Selection *selection = data;

	if (selection->reading.begin)
		selection->reading.begin(path, selection->reading.data);
}

Profile *selection_read_files(Selection *selection, const char *const *paths, GError **error)
{
	const struct file_reading reading = { mark_batch, selection, selection->reading.since_unix_ns, begin_path };
	Profile *profile = read_files_with(paths, reading, error);

	if (!profile || !windows_began_late(&selection->windows, selection->query))
		return profile;

	/* The order of the input must not move the offsets. */
	profile_destroy(profile);
	for (const char *const *path = paths; *path; path++) {
		if (g_str_equal(*path, "-") || !g_file_test(*path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR)) {
			error_failed(error,
				     "offsets of time count from the earliest batch, which did not come first, and %s "
				     "cannot be read again; save it to a file, or compare time with a date",
				     *path);
			return NULL;
		}
	}
	selection->windows = (struct windows){ .start_unix_ns = selection->windows.earliest_unix_ns };
	return read_files_with(paths, reading, error);
}

static gboolean is_in_range(Profile *batch, void *data)
{
	const struct time_range *range = data;
	gint64 middle = middle_unix_ns(batch->start_unix_ns, batch->duration_ns);

	return middle >= range->since_unix_ns && middle < range->until_unix_ns;
}

Profile *selection_read_range(Selection *selection, const char *const *paths, struct time_range range, GError **error)
{
	gboolean is_bounded = range.since_unix_ns > TIME_RANGE_EARLIEST_NS || range.until_unix_ns < G_MAXINT64;
	g_autoptr(Profile) profile = NULL;

	selection->reading = (struct file_reading){ .hook = is_bounded ? is_in_range : NULL, .data = &range };
	profile = selection_read_files(selection, paths, error);
	selection->reading = (struct file_reading){ 0 };
	if (!profile || profile->series->len || !is_bounded)
		return g_steal_pointer(&profile);
	g_set_error(error, KSTROBE_ERROR, KSTROBE_ERROR_NO_BATCH, "%s has no batch of that time",
		    paths[1] ? "the input" : paths[0]);
	return NULL;
}

static gboolean filter(Selection *selection, Profile *profile, GError **error)
{
	g_autofree guint8 *matches = match_entries(selection->query, profile, selection->windows.start_unix_ns, error);
	const guint8 *match = matches;

	if (!matches)
		return FALSE;

	for (guint i = 0; i < profile->series->len; i++) {
		struct series *series = profile->series->pdata[i];
		g_autoptr(GArray) entries = NULL;

		/* A store has mostly left out already what does not match. */
		if (!memchr(match, FALSE, series->entries->len)) {
			match += series->entries->len;
			continue;
		}
		entries = series_take_entries(series);
		for (guint j = 0; j < entries->len; j++)
			(*match++ ? series_add_entry : series_leave_out)(series,
									 g_array_index(entries, struct entry, j));
	}

	g_free(profile->filter);
	profile->filter = g_strdup(selection->query->where_text->str);
	profile_add_notice(profile, selection->query->caution);
	return TRUE;
}

gboolean selection_apply(Selection *selection, Profile *profile, const struct view *view, GError **error)
{
	for (guint i = 0; i < selection->schemas->len; i++) {
		schema_note_unknown_keys(selection->schemas->pdata[i], profile);
		if (!schema_apply(selection->schemas->pdata[i], profile, NULL, error))
			return FALSE;
	}
	if (!known_keys_check(selection->query, profile, selection->is_live, error))
		return FALSE;
	if (selection->query->where && !filter(selection, profile, error))
		return FALSE;

	grouping_add_labels(selection->query, profile, view);
	windows_add_notices(&selection->windows, profile);
	return TRUE;
}

GPtrArray *selection_keys(const Selection *selection)
{
	GPtrArray *names = g_ptr_array_new();

	for (guint i = 0; i < selection->query->keys->len; i++)
		g_ptr_array_add(names, (void *)g_array_index(selection->query->keys, struct query_key, i).name);
	return names;
}
