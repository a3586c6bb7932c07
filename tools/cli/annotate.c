// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <unistd.h>

#include "daemon/annotate/annotation.h"
#include "daemon/annotate/listing_text.h"
#include "daemon/annotate/local_materials.h"
#include "lib/error.h"
#include "lib/summary.h"
#include "lib/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/presenter_flags.h"

/* Lines without code that are shown before and after one that has some. */
#define CONTEXT_LINES 2

struct annotating {
	const char *function; /* as typed */
	const Presenter *presenter;
	Profile *profile;
	const struct series *series;
	Materials *materials;
	gboolean by_address;
};

static void print_listing(const struct annotating *annotating, Listing *listing)
{
	const struct view view = { .measure = annotating->presenter->measure };
	guint64 all = view_value(&view, summary_of(annotating->profile, annotating->series).unfiltered);
	g_autofree char *function = text_for_terminal(listing->function), *binary = text_for_terminal(listing->binary);
	g_autofree char *total = view_describe(&view, annotating->series, listing->share.total);
	g_autofree char *event = text_for_terminal(annotating->series->event);
	struct winsize terminal = {};

	printf("Function: %s\nBinary:   %s\n", function, binary);
	if (annotating->profile->filter) {
		g_autofree char *filter = text_for_terminal(annotating->profile->filter);

		printf("Where:    %s\n", filter);
	}
	printf("Total:    %s, %.2f%% of all %s; the shares below are of this\n\n", total,
	       amount_percent(listing->share.total, all), event);
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
	listing_print(listing, annotating->by_address, terminal.ws_col, stdout);
}

/* A profile whose function has neither lines nor code has nothing to show. */
static gboolean has_content(const Listing *listing)
{
	return listing->instructions->len || listing->lines->len > 1 ||
	       g_array_index(listing->lines, struct listed_line, 0).number;
}

/* As the profile's notices, so that each is told once. */
static void note_problems(Profile *profile, const Listing *listing)
{
	if (listing->code_problem)
		profile_add_notice(profile, listing->code_problem);
	for (guint i = 0; i < listing->files->len; i++) {
		const struct listed_file *file = &g_array_index(listing->files, struct listed_file, i);
		g_autofree char *text = NULL;

		if (file->problem)
			text = g_strdup_printf("the source %s is not shown: %s", file->path, file->problem);
		else if (file->is_newer)
			text = g_strdup_printf("the source %s is newer than the profile, so its lines may have moved",
					       file->path);
		if (text)
			profile_add_notice(profile, text);
	}
}

static gboolean annotate(const struct annotating *annotating, GError **error)
{
	Profile *profile = annotating->profile;
	g_autoptr(GPtrArray) listings = annotation_create(profile, annotating->series, annotating->presenter->measure,
							  annotating->function, error);
	guint shown = 0;

	for (guint i = 0; listings && i < listings->len; i++) {
		annotation_fill(listings->pdata[i], profile, annotating->materials, CONTEXT_LINES);
		note_problems(profile, listings->pdata[i]);
	}
	for (guint i = 0; i < profile->notices->len; i++)
		notice("%s", (char *)profile->notices->pdata[i]);
	if (!listings)
		return FALSE;

	for (guint i = 0; i < listings->len; i++) {
		if (!has_content(listings->pdata[i]))
			continue;
		fputs(shown++ ? "\n" : "", stdout);
		print_listing(annotating, listings->pdata[i]);
	}
	return shown ||
	       error_failed(error, "'%s' has neither source lines nor machine code to show", annotating->function);
}

/* Only the function's own binaries are read, unless the filter needs the names in all. */
static void name_frames(const struct annotating *annotating)
{
	guint32 count = intern_count(annotating->profile->binaries);
	g_autofree gboolean *all = g_new(gboolean, count + 1);

	for (guint32 id = 0; id <= count; id++)
		all[id] = TRUE;
	if (query_uses(annotating->presenter->selection->query, FIELD_FUNCTION, FIELD_LINE))
		annotating->materials->name(annotating->materials, annotating->profile, all);
	else
		annotation_name(annotating->profile, annotating->function, annotating->materials);
}

int command_annotate(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("FUNCTION [FILE...]");
	g_auto(GStrv) arguments = NULL, symbols = NULL, sources = NULL;
	g_auto(Presenter) presenter = { 0 };
	g_autoptr(Profile) profile = NULL;
	g_autoptr(Downloads) downloads = downloads_create(g_getenv("DEBUGINFOD_URLS"));
	g_autoptr(Materials) materials = NULL;
	gboolean by_address = FALSE;
	const GOptionEntry options[] = {
		{ "by-address", 0, 0, G_OPTION_ARG_NONE, &by_address,
		  "Follow the order of the instructions, not that of the source", NULL },
		{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &symbols,
		  "Look for binaries and debug files in this folder too", "DIR" },
		{ "source-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sources,
		  "Look for source files in this folder first", "DIR" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments, NULL, NULL },
		{ 0 },
	};
	struct annotating annotating;
	const char *const *paths;

	g_option_context_set_summary(context, "Shows a function's source lines and instructions, each with its share.\n"
					      "FILE is " DEFAULT_RECORDING " unless named.");
	presenter_add_series_options(&presenter, context);
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error) || !presenter_prepare(&presenter, error))
		return COMMAND_ERROR;
	if (!arguments || !*g_strstrip(arguments[0])) {
		error_usage(error, "annotate needs the name of a function; `kstrobe report` lists them");
		return COMMAND_ERROR;
	}

	paths = source_file_check_folders("--source-dir", sources, error) ? presenter_inputs(arguments + 1, error)
									  : NULL;
	profile = paths ? selection_read_files(presenter.selection, paths, error) : NULL;
	materials = profile ? local_materials_create(&(struct local_places){ symbols, sources, TRUE, downloads }, error)
			    : NULL;
	if (!materials)
		return COMMAND_ERROR;

	annotating = (struct annotating){ arguments[0], &presenter, profile, NULL, materials, by_address };
	name_frames(&annotating);
	annotating.series = presenter_select_series(&presenter, profile, error);
	return annotating.series && annotate(&annotating, error) ? 0 : COMMAND_ERROR;
}
