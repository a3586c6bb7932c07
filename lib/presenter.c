// SPDX-License-Identifier: GPL-2.0
#include "lib/presenter.h"

#include <unistd.h>

#include "lib/error.h"
#include "lib/merge.h"
#include "lib/sum.h"
#include "lib/summary.h"

static guint excluded_formats(const Presenter *presenter)
{
	return (presenter->is_stream ? FORMAT_WHOLE_FILE : 0) | (presenter->is_served ? 0 : FORMAT_FOR_VIEWER);
}

char *presenter_list_formats(const Presenter *presenter)
{
	g_autofree char *list = format_list(excluded_formats(presenter));

	return g_strjoin("|", list, presenter->own_format, NULL);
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
	g_free(presenter->function);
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

static gboolean check_function(const Presenter *presenter, GError **error)
{
	if (!presenter->function)
		return presenter->format->write != format_callers ||
		       error_usage(error, "--format callers needs --function NAME");
	if (!(presenter->format->flags & FORMAT_TAKES_FUNCTION))
		return error_usage(error, "--function goes with --format callers or json; --where 'function == NAME' "
					  "keeps its stacks in any format");
	return !presenter->by || error_usage(error, "--function takes no --by; --where narrows it, and --lines "
						    "tells the places of calls apart");
}

gboolean presenter_prepare(Presenter *presenter, GError **error)
{
	g_autofree char *formats = presenter_list_formats(presenter);
	const char *format = presenter->format_name ?: presenter->function ? "callers" : "top";

	presenter->format = format_find(format, excluded_formats(presenter));
	if (!presenter->format)
		return error_usage(error, "--format takes %s, not '%s'", formats, format);
	if (!check_function(presenter, error))
		return FALSE;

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

const char *presenter_root_label(const Presenter *presenter)
{
	if (presenter->format->keys != FORMAT_KEYS_ROOTS || presenter->by)
		return NULL;
	return presenter->is_of_fleet && presenter->format->flags & FORMAT_FOR_PEOPLE ? LABEL_SERVICE : LABEL_THREAD;
}

/* A NULL-terminated list for the view. */
static GPtrArray *choose_keys(const Presenter *presenter)
{
	GPtrArray *keys = selection_keys(presenter->selection);
	gboolean has_stacks = presenter->format->keys == FORMAT_KEYS_ROOTS, names_frames = FALSE;

	for (guint i = 0; i < keys->len; i++)
		names_frames |= !view_key_is_label(keys->pdata[i]);

	if (has_stacks && !keys->len)
		g_ptr_array_add(keys, (void *)presenter_root_label(presenter));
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

const struct series *presenter_select_series(const Presenter *presenter, Profile *profile, GError **error)
{
	g_autoptr(GPtrArray) series = selection_apply(presenter->selection, profile, &(struct view){ 0 }, error)
					      ? presenter_choose_series(presenter, profile, TRUE, error)
					      : NULL;
	g_autofree char *no_match = series ? presenter_describe_no_match(profile, series->pdata[0]) : NULL;

	if (no_match)
		error_failed(error, "%s", no_match);
	return series && !no_match ? series->pdata[0] : NULL;
}

static void tell(const Presenter *presenter, const char *text)
{
	if (presenter->notices)
		g_ptr_array_add(presenter->notices, g_strdup(text));
	else
		notice("%s", text);
}

static void check_series(const Presenter *presenter, Profile *profile, const struct series *series)
{
	struct summary summary = summary_of_totals(series);
	struct amount total = summary.total;
	g_autofree char *no_match = presenter_describe_no_match(profile, series);
	g_autofree char *losses = summary_loss_warning(series);

	if (losses && !(presenter->format->flags & FORMAT_SHOWS_LOSSES))
		tell(presenter, losses);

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

static gboolean add_frames(const Presenter *presenter, Profile *frames, const struct series *shown,
			   struct report *report, GError **error)
{
	g_autoptr(GPtrArray) chosen = NULL;

	if (!selection_apply(presenter->selection, frames, &report->view, error))
		return FALSE;

	/* It may lack a series whose first batch came between the two sums. */
	report->frames_profile = frames;
	report->frames_series = profile_add_series(frames, shown->profiler, shown->event, shown->unit, shown->source);
	/* For the folded stacks that this adopts. */
	chosen = presenter_choose_series(presenter, frames, FALSE, error);
	return chosen != NULL;
}

gboolean presenter_show(const Presenter *presenter, Profile *profile, FILE *out, GError **error)
{
	return presenter_show_apart(presenter, profile, NULL, out, error);
}

gboolean presenter_show_apart(const Presenter *presenter, Profile *profile, Profile *frames, FILE *out, GError **error)
{
	g_autoptr(GPtrArray) keys = choose_keys(presenter), series = NULL;
	struct report report = { .profile = profile, .is_one_of_many = presenter->is_stream };

	report.view = (struct view){ presenter->measure, presenter->lines, (const char *const *)keys->pdata,
				     presenter->format->flags & FORMAT_FOR_PEOPLE && !presenter->full_names };
	for (guint i = 0; frames && i < frames->notices->len; i++)
		profile_add_notice(profile, frames->notices->pdata[i]);
	if (!selection_apply(presenter->selection, profile, &report.view, error))
		return FALSE;
	series = presenter_choose_series(presenter, profile,
					 !(presenter->format->flags & (FORMAT_ALL_SERIES | FORMAT_FOR_VIEWER)), error);
	if (!series || (frames && !add_frames(presenter, frames, series->pdata[0], &report, error)))
		return FALSE;

	for (guint i = 0; i < series->len; i++)
		check_series(presenter, profile, series->pdata[i]);
	for (guint i = 0; i < profile->notices->len; i++)
		tell(presenter, profile->notices->pdata[i]);

	report.series = series;
	report.function = presenter->function;
	if (presenter->rows >= 0)
		report.max_rows = presenter->rows;
	else if (isatty(fileno(out)))
		report.max_rows = TERMINAL_ROWS;
	return presenter->format->write(&report, out, error);
}
