// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/presenter.h"

#include <unistd.h>

#include "daemon/symbolize/offline.h"
#include "lib/error.h"
#include "lib/merge.h"
#include "lib/output.h"
#include "lib/sum.h"
#include "lib/summary.h"
#include "tools/cli/commands.h"

#define TERMINAL_ROWS 40

static guint excluded_formats(const Presenter *presenter)
{
	return presenter->is_stream ? FORMAT_WHOLE_FILE : 0;
}

static char *list_formats(const Presenter *presenter)
{
	g_autofree char *list = format_list(excluded_formats(presenter));

	return g_strjoin("|", list, presenter->own_format, NULL);
}

void presenter_add_series_options(Presenter *presenter, GOptionContext *context)
{
	const GOptionEntry options[] = {
		{ "where", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &presenter->where,
		  "Keep the samples that match, as in 'service == nginx and function =~ ^ssl_'", "EXPR" },
		{ "event", 'e', 0, G_OPTION_ARG_FILENAME, &presenter->event, "Show this event alone", "NAME" },
		{ "profiler", 0, 0, G_OPTION_ARG_FILENAME, &presenter->profiler, "Show this profiler's events alone",
		  "NAME" },
		{ "value", 0, 0, G_OPTION_ARG_FILENAME, &presenter->value, "What to sum; the default is weight",
		  "weight|samples" },
		{ 0 },
	};

	g_option_context_add_main_entries(context, options, NULL);
}

void presenter_add_options(Presenter *presenter, GOptionContext *context)
{
	char *formats = list_formats(presenter);
	/* As file names, arguments are taken as they are, whatever the locale. */
	const GOptionEntry options[] = {
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &presenter->format_name, "The default is top", formats },
		{ "by", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &presenter->by,
		  "Group by function, file, line, binary, time(1m), or labels such as thread and pid", "KEY,..." },
		{ "schema", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &presenter->schemas,
		  "Tag, fold or rename frames by this file, or by a shipped schema; may be repeated", "FILE" },
		{ "lines", 0, 0, G_OPTION_ARG_NONE, &presenter->lines, "Add (file:line) to frames that have them",
		  NULL },
		{ "full-names", 0, 0, G_OPTION_ARG_NONE, &presenter->full_names,
		  "Keep the types in C++ names in top, tree and html too", NULL },
		{ "rows", 0, 0, G_OPTION_ARG_INT, &presenter->rows,
		  "Rows of top, or 0 for all; the default is " G_STRINGIFY(TERMINAL_ROWS) " on a terminal, else all",
		  "N" },
		{ 0 },
	};

	presenter->format_list = formats;
	presenter->rows = G_MININT;
	g_option_context_add_main_entries(context, options, NULL);
	presenter_add_series_options(presenter, context);
}

void presenter_add_file_options(Presenter *presenter, GOptionContext *context)
{
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &presenter->output, "Write here, not to standard output",
		  "FILE" },
		{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &presenter->symbols,
		  "Name frames from the binaries and debug files in this folder", "DIR" },
		{ 0 },
	};

	g_option_context_add_main_entries(context, options, NULL);
}

const char *const *presenter_inputs(char **paths, GError **error)
{
	static const char *const default_paths[] = { DEFAULT_RECORDING, NULL };

	if (paths && *paths)
		return (const char *const *)paths;
	if (g_file_test(DEFAULT_RECORDING, G_FILE_TEST_EXISTS))
		return default_paths;
	error_failed(error, "there is no " DEFAULT_RECORDING " here; name a file, or make one with `kstrobe record`");
	return NULL;
}

void presenter_deinit(Presenter *presenter)
{
	g_free(presenter->format_name);
	g_free(presenter->value);
	g_strfreev(presenter->where);
	g_strfreev(presenter->by);
	g_strfreev(presenter->schemas);
	g_strfreev(presenter->symbols);
	g_free(presenter->output);
	g_free(presenter->event);
	g_free(presenter->profiler);
	g_free(presenter->format_list);
	g_clear_pointer(&presenter->selection, selection_destroy);
}

static char *join_names(const GPtrArray *names)
{
	GString *list = g_string_new(NULL);

	for (guint i = 0; i < names->len; i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "", (char *)names->pdata[i]);
	return g_string_free(list, FALSE);
}

gboolean presenter_prepare(Presenter *presenter, GError **error)
{
	const char *format = presenter->format_name ? presenter->format_name : "top";

	presenter->format = format_find(format, excluded_formats(presenter));
	if (!presenter->format)
		return error_usage(error, "--format takes %s, not '%s'", presenter->format_list, format);

	if (presenter->value && !g_ascii_strcasecmp(presenter->value, "samples"))
		presenter->measure = MEASURE_SAMPLES;
	else if (presenter->value && g_ascii_strcasecmp(presenter->value, "weight"))
		return error_usage(error, "--value takes weight|samples, not '%s'", presenter->value);

	if (presenter->rows < 0 && presenter->rows != G_MININT)
		return error_usage(error, "--rows takes a number from 0 up, not %d", presenter->rows);

	if (presenter->by && presenter->format->keys == FORMAT_KEYS_NONE)
		return error_usage(error, "--format %s keeps every label, and takes no --by", presenter->format->name);

	presenter->selection = selection_create(presenter->where, presenter->by, presenter->is_stream, error);
	return presenter->selection && selection_add_schemas(presenter->selection, presenter->schemas, error);
}

/* A NULL-terminated list for the view. */
static GPtrArray *choose_keys(const Presenter *presenter)
{
	GPtrArray *keys = selection_keys(presenter->selection);
	gboolean has_stacks = presenter->format->keys == FORMAT_KEYS_ROOTS, names_frames = FALSE;

	for (guint i = 0; i < keys->len; i++)
		names_frames |= !view_key_is_label(keys->pdata[i]);

	if (has_stacks && !keys->len)
		g_ptr_array_add(keys, LABEL_THREAD);
	if ((has_stacks || !keys->len) && !names_frames)
		g_ptr_array_add(keys, KEY_FUNCTION);
	g_ptr_array_add(keys, NULL);
	return keys;
}

static void add_notice(Profile *profile, char *text)
{
	profile_add_notice(profile, text);
	g_free(text);
}

static char *list_events(const GPtrArray *series, guint first)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new();

	for (guint i = first; i < series->len; i++)
		g_ptr_array_add(events, ((struct series *)series->pdata[i])->event);
	return join_names(events);
}

/* Folded stacks name no event. Beside exactly one, they are taken to be of that one. */
static void adopt_folded(const Presenter *presenter, Profile *profile, GPtrArray *chosen)
{
	struct series *folded = NULL, *target;

	for (guint i = 0; i < profile->series->len; i++)
		if (g_str_equal(((struct series *)profile->series->pdata[i])->event, EVENT_FOLDED))
			folded = profile->series->pdata[i];
	if (!folded || chosen->len - g_ptr_array_find(chosen, folded, NULL) != 1)
		return;

	g_ptr_array_remove(chosen, folded);
	target = chosen->pdata[0];
	profile_merge_folded(profile, target, folded, presenter->measure);
	add_notice(profile,
		   g_strdup_printf("folded stacks state no unit, so their numbers are added as %s of %s; "
				   "--value chooses between weight and samples",
				   presenter->measure == MEASURE_SAMPLES ? "samples" : target->unit, target->event));
}

static gboolean is_asked_for(const Presenter *presenter, const struct series *series)
{
	return (!presenter->event || !g_ascii_strcasecmp(series->event, presenter->event)) &&
	       (!presenter->profiler || !g_ascii_strcasecmp(series->profiler, presenter->profiler));
}

static void refuse_choice(const Presenter *presenter, const Profile *profile, GError **error)
{
	g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *known = NULL;

	for (guint i = 0; i < profile->series->len; i++) {
		const struct series *series = profile->series->pdata[i];

		g_ptr_array_add(pairs, g_strdup_printf("%s from %s", series->event, series->profiler));
	}
	known = presenter->profiler ? join_names(pairs) : list_events(profile->series, 0);
	if (presenter->profiler)
		error_usage(error, "the profile has no %s from the profiler '%s'; it has %s",
			    presenter->event ?: "event", presenter->profiler, known);
	else
		error_usage(error, "the profile has no event '%s'; it has %s", presenter->event, known);
}

GPtrArray *presenter_choose_series(const Presenter *presenter, Profile *profile, gboolean only_one, GError **error)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	g_autofree char *events = NULL;

	if (!profile->series->len) {
		error_failed(error, "the profile has no event, and so no samples");
		return NULL;
	}

	for (guint i = 0; i < profile->series->len; i++) {
		struct series *series = profile->series->pdata[i];

		if (is_asked_for(presenter, series))
			g_ptr_array_add(chosen, series);
	}
	if (!chosen->len) {
		refuse_choice(presenter, profile, error);
		return NULL;
	}

	adopt_folded(presenter, profile, chosen);
	if (chosen->len > 1 && only_one) {
		events = list_events(chosen, 1);
		add_notice(profile, g_strdup_printf("showing %s; --event picks one of the others: %s",
						    ((struct series *)chosen->pdata[0])->event, events));
		g_ptr_array_set_size(chosen, 1);
	}
	return g_steal_pointer(&chosen);
}

char *presenter_describe_no_match(const Profile *profile, const struct series *series)
{
	if (series->entries->len || (!series->left_out.weight && !series->left_out.samples))
		return NULL;
	return g_strdup_printf("no sample of %s matches %s", series->event, profile->filter);
}

static void check_series(const Presenter *presenter, Profile *profile, const struct series *series)
{
	struct summary summary = summary_of(profile, series);
	struct amount total = summary.total;
	g_autofree char *no_match = presenter_describe_no_match(profile, series);
	g_autofree char *losses = summary_loss_warning(series);

	if (losses && !(presenter->format->flags & FORMAT_SHOWS_LOSSES))
		notice("%s", losses);

	if (profile->filter && !no_match && presenter->format->flags & FORMAT_NO_SUMMARY) {
		g_autofree char *match = summary_match(profile, series, summary);

		add_notice(profile, g_strdup_printf("%s: matched %s", series->event, match));
	}

	if (no_match)
		profile_add_notice(profile, no_match);
	else if (total.weight == SUM_MAX || total.samples == SUM_MAX)
		add_notice(profile, g_strdup_printf("warning: sums of %s stopped at the limit of %" G_GUINT64_FORMAT,
						    series->event, SUM_MAX));
	else if (!total.weight && !total.samples && !presenter->is_stream)
		add_notice(profile, g_strdup_printf("the profile has no samples of %s", series->event));
	else if (total.weight && !total.samples && presenter->measure == MEASURE_SAMPLES)
		add_notice(profile, g_strdup_printf("%s has weights but no counts; use --value weight", series->event));
}

gboolean presenter_show(const Presenter *presenter, Profile *profile, FILE *out, GError **error)
{
	g_autoptr(GPtrArray) keys = choose_keys(presenter), series = NULL;
	struct report report = { .profile = profile, .is_one_of_many = presenter->is_stream };

	report.view = (struct view){ presenter->measure, presenter->lines, (const char *const *)keys->pdata,
				     presenter->format->flags & FORMAT_FOR_PEOPLE && !presenter->full_names };
	if (!selection_apply(presenter->selection, profile, &report.view, error))
		return FALSE;
	series = presenter_choose_series(presenter, profile, !(presenter->format->flags & FORMAT_ALL_SERIES), error);
	if (!series)
		return FALSE;

	for (guint i = 0; i < series->len; i++)
		check_series(presenter, profile, series->pdata[i]);
	for (guint i = 0; i < profile->notices->len; i++)
		notice("%s", (char *)profile->notices->pdata[i]);

	report.series = series;
	if (presenter->rows >= 0)
		report.max_rows = presenter->rows;
	else if (isatty(fileno(out)))
		report.max_rows = TERMINAL_ROWS;
	return presenter->format->write(&report, out, error);
}

static gboolean name_from(Profile *profile, char **folders, GError **error)
{
	g_autoptr(Offline) offline = offline_create((const char *const *)folders, FALSE, error);

	if (!offline)
		return FALSE;
	offline_index_all(offline, profile);
	offline_name(offline, profile);
	offline_list_missing(offline, profile);
	return TRUE;
}

gboolean presenter_write(const Presenter *presenter, Profile *profile, GError **error)
{
	g_autoptr(Output) output = NULL;

	if (presenter->symbols && !name_from(profile, presenter->symbols, error))
		return FALSE;
	output = output_open(presenter->output, error);
	if (!output)
		return FALSE;

	if (presenter->format->flags & FORMAT_BINARY && isatty(fileno(output->file)))
		return error_usage(error, "--format %s is binary, and the output is a terminal; use -o FILE",
				   presenter->format->name);
	return presenter_show(presenter, profile, output->file, error) && output_finish(output, error);
}
