// SPDX-License-Identifier: GPL-2.0
#include "lib/diff/differ.h"

#include <string.h>
#include <unistd.h>

#include "lib/diff/output.h"
#include "lib/diff/unnamed.h"
#include "lib/error.h"
#include "lib/format/graph.h"
#include "lib/quantity.h"
#include "lib/snapshots.h"

#define PPM		   1e6
#define MAX_THRESHOLD_PPM  1000000000
#define MAX_CONFIDENCE_PPM 999999

/* Of the rows that cross the threshold, this many are told of. */
#define MAX_TOLD 10

void differ_deinit(Differ *differ)
{
	char *texts[] = { differ->scale,     differ->sort,	 differ->fail_above,
			  differ->min_share, differ->confidence, differ->sample_weight };

	presenter_deinit(&differ->presenter);
	for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	sides_deinit(&differ->sides);
	g_clear_pointer(&differ->keys, g_ptr_array_unref);
}

/* Without @text, it is the first. */
static gboolean parse_choice(const char *flag, const char *text, const char *const *names, guint *choice,
			     GError **error)
{
	g_autofree char *list = g_strjoinv("|", (char **)names);

	for (*choice = 0; names[*choice]; ++*choice)
		if (!text || !g_ascii_strcasecmp(text, names[*choice]))
			return TRUE;
	return error_usage(error, "%s takes %s, not '%s'", flag, list, text);
}

static gboolean parse_fraction(const char *flag, const char *text, guint64 max_ppm, double *fraction, GError **error)
{
	guint64 ppm = 0;

	if (text && !quantity_parse_percent(flag, text, max_ppm, &ppm, error))
		return FALSE;
	*fraction = (double)ppm / PPM;
	return TRUE;
}

static gboolean parse_options(Differ *differ, GError **error)
{
	const char *const formats[] = { "top", "json", differ->presenter.is_served ? "graph" : NULL, NULL };
	struct diff_options *options = &differ->options;
	gint64 weight = 0;
	guint format;

	if (differ->sample_weight && (!quantity_parse_exact(differ->sample_weight, &weight) || weight < 1))
		return error_usage(error, "--sample-weight takes a number or a duration, such as 1 or 10ms, not '%s'",
				   differ->sample_weight);
	options->sample_weight = (double)weight;

	if (!parse_choice("--format", differ->presenter.format_name, formats, &format, error) ||
	    !parse_choice("--scale", differ->scale, diff_scale_names, &options->scale, error) ||
	    !parse_choice("--sort", differ->sort, diff_part_names, &options->order, error) ||
	    !parse_fraction("--fail-above", differ->fail_above, MAX_THRESHOLD_PPM, &options->threshold, error) ||
	    !parse_fraction("--min-share", differ->min_share ?: DIFF_DEFAULT_MIN_SHARE, (guint64)PPM,
			    &options->min_share, error) ||
	    !parse_fraction("--confidence", differ->confidence ?: DIFF_DEFAULT_CONFIDENCE, MAX_CONFIDENCE_PPM,
			    &options->confidence, error))
		return FALSE;
	return options->confidence >= 0.5 ||
	       error_usage(error, "--confidence takes a percentage from 50%% up, such as 95%%, not '%s'",
			   differ->confidence);
}

static gboolean has_time_key(const GPtrArray *keys)
{
	for (guint i = 0; i < keys->len; i++)
		if (view_key_is_time(keys->pdata[i]))
			return TRUE;
	return FALSE;
}

gboolean differ_prepare(Differ *differ, GError **error)
{
	if (!parse_options(differ, error) || !presenter_prepare(&differ->presenter, error) ||
	    !sides_prepare(&differ->sides, &differ->presenter, error))
		return FALSE;

	differ->keys = selection_keys(differ->presenter.selection);
	if (has_time_key(differ->keys))
		return error_usage(error, "diff takes no --by time, since the sides are to have the same rows");
	if (!differ->keys->len)
		g_ptr_array_add(differ->keys, KEY_FUNCTION);
	g_ptr_array_add(differ->keys, NULL);
	return TRUE;
}

Wish *differ_wish(const Differ *differ, enum diff_side side, MessagePool *pool)
{
	const Sides *sides = &differ->sides;
	Wish *wish = wish_of_selection(pool, sides->selections[side], sides->ranges[side], sides->run);

	wish->event = differ->presenter.event ?: "";
	wish->profiler = differ->presenter.profiler ?: "";
	/* Their rates differ, and the samples of one entry are taken to weigh the same. */
	wish_add_key(pool, wish, LABEL_SERVICE);
	wish_add_key(pool, wish, LABEL_RUN);
	return wish;
}

/* The first event that both have. If there is none it is the first of each, which diff_create() refuses. */
static void pair_series(GPtrArray *const choices[DIFF_SIDES], Profile *const profiles[DIFF_SIDES],
			struct diff_input inputs[DIFF_SIDES])
{
	const GPtrArray *before = choices[DIFF_BEFORE], *after = choices[DIFF_AFTER];
	g_autoptr(GString) others = g_string_new(NULL);
	gboolean is_paired = FALSE;

	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		inputs[side] = (struct diff_input){ profiles[side], choices[side]->pdata[0] };

	for (guint i = 0; i < before->len; i++) {
		for (guint j = 0; j < after->len; j++) {
			const struct series *first = before->pdata[i], *second = after->pdata[j];

			if (!diff_series_match(first, second) || (!first->entries->len && !second->entries->len))
				continue;
			if (is_paired) {
				g_string_append_printf(others, "%s%s of %s", others->len ? ", " : "", second->event,
						       *second->profiler ? second->profiler : second->source);
				continue;
			}
			inputs[DIFF_BEFORE].series = first;
			inputs[DIFF_AFTER].series = second;
			is_paired = TRUE;
		}
	}

	if (!others->len)
		return;
	g_string_prepend(others, "one event is compared; --event or --profiler picks one of the others: ");
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		profile_add_notice(profiles[side], others->str);
}

static void add_cautions(const Diff *diff, Profile *profile, const struct series *series)
{
	if (!diff->has_counts)
		profile_add_notice(profile, "some input has weights but no counts of samples, so changes have no "
					    "intervals; --sample-weight says what a sample weighs");
	else if (g_str_equal(series->event, EVENT_FOLDED) && diff->options.sample_weight <= 0)
		profile_add_notice(profile, "the numbers of folded stacks are taken as counts of samples; if they are "
					    "weights, give --sample-weight");

	if (diff->options.threshold > 0 && !diff->crossed && diff_is_too_coarse(diff))
		profile_add_notice(profile,
				   "warning: with so few samples, a change the size of the threshold would "
				   "most likely go unseen in every row; record for longer or at a higher rate");
}

Diff *differ_compare(const Differ *differ, Profile *const profiles[DIFF_SIDES], GError **error)
{
	const Presenter *presenter = &differ->presenter;
	/* Names are alike in all formats, so that the verdict is too. */
	const struct view view = { presenter->measure, presenter->lines, (const char *const *)differ->keys->pdata,
				   !presenter->full_names };
	g_autoptr(GPtrArray) choices = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	struct diff_options options = differ->options;
	struct diff_input inputs[DIFF_SIDES];
	Diff *diff;

	diff_join_unnamed(profiles);
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		GPtrArray *series = selection_apply(differ->sides.selections[side], profiles[side], &view, error)
					    ? presenter_choose_series(presenter, profiles[side], FALSE, error)
					    : NULL;

		if (!series) {
			g_prefix_error(error, "%s: ", diff_side_names[side]);
			return NULL;
		}
		g_ptr_array_add(choices, series);
	}

	pair_series((GPtrArray **)choices->pdata, profiles, inputs);
	/* A leak is a growth in bytes, whatever the rest does. */
	if (!differ->scale && snapshots_are_event(inputs[DIFF_AFTER].series->event))
		options.scale = DIFF_SCALE_SUM;
	diff = diff_create(inputs, &view, &options, error);
	for (enum diff_side side = 0; diff && side < DIFF_SIDES; side++)
		add_cautions(diff, profiles[side], inputs[side].series);
	return diff;
}

/* Takes @text over. */
static void tell(const Differ *differ, char *text)
{
	if (differ->presenter.notices) {
		g_ptr_array_add(differ->presenter.notices, text);
		return;
	}
	notice("%s", text);
	g_free(text);
}

/* What holds for both sides is said once. */
static void tell_notices(const Differ *differ, const Diff *diff, enum diff_side side)
{
	GPtrArray *own = diff->inputs[side].profile->notices;
	GPtrArray *other = diff->inputs[DIFF_BEFORE + DIFF_AFTER - side].profile->notices;

	for (guint i = 0; i < own->len; i++) {
		if (!g_ptr_array_find_with_equal_func(other, own->pdata[i], g_str_equal, NULL))
			tell(differ, g_strconcat(diff_side_names[side], ": ", own->pdata[i], NULL));
		else if (side == DIFF_BEFORE)
			tell(differ, g_strdup(own->pdata[i]));
	}
}

static void tell_crossings(const Differ *differ, const Diff *diff)
{
	guint told = 0;

	for (guint i = 0; i < diff->rows->len && told < MAX_TOLD; i++) {
		g_autofree char *crossing = diff_describe_crossing(diff_row_at(diff, i));

		if (!crossing)
			continue;
		tell(differ,
		     g_strdup_printf("crosses the threshold of %g%%: %s", 100 * diff->options.threshold, crossing));
		told++;
	}
	if (told < diff->crossed)
		tell(differ, g_strdup_printf("%u more rows cross it", diff->crossed - told));
}

/* One for each side, by function. The first has the comparison in its head. */
static gboolean write_graphs(const Differ *differ, const Diff *diff, FILE *out, GError **error)
{
	json_auto_t *rows = diff_to_json(diff, MAX(differ->presenter.rows, 0), error);

	for (enum diff_side side = 0; rows && side < DIFF_SIDES; side++) {
		json_auto_t *head = side == DIFF_BEFORE ? json_pack("{sO}", "diff", rows) : json_object();
		struct view view = diff->tables[side]->view;

		view.keys = NULL;
		if (!graph_write(diff->inputs[side].profile, diff->inputs[side].series, &view, head, out, error))
			return FALSE;
	}
	return rows != NULL;
}

gboolean differ_show(const Differ *differ, const Diff *diff, FILE *out, GError **error)
{
	const Presenter *presenter = &differ->presenter;
	json_auto_t *object = NULL;

	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		tell_notices(differ, diff, side);

	if (presenter->format->write == format_json) {
		object = diff_to_json(diff, MAX(presenter->rows, 0), error);
		if (!object)
			return FALSE;
		json_dumpf(object, out, JSON_ENSURE_ASCII | JSON_INDENT(2) | JSON_REAL_PRECISION(9));
		fputc('\n', out);
	} else if (presenter->format->write == format_graph) {
		if (!write_graphs(differ, diff, out, error))
			return FALSE;
	} else {
		diff_print(diff, presenter->rows < 0 && isatty(fileno(out)) ? TERMINAL_ROWS : MAX(presenter->rows, 0),
			   out);
	}

	fflush(out);
	tell_crossings(differ, diff);
	return TRUE;
}
