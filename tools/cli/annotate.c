// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <unistd.h>

#include "daemon/annotate/listing_text.h"
#include "lib/error.h"
#include "lib/summary.h"
#include "lib/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/presenter_flags.h"

static void print_listing(const Profile *profile, const struct annotation_request *request, Listing *listing,
			  gboolean by_address)
{
	const struct view view = { .measure = request->measure };
	guint64 all = view_value(&view, summary_of(profile, request->series).unfiltered);
	g_autofree char *function = text_for_terminal(listing->function), *binary = text_for_terminal(listing->binary);
	g_autofree char *total = view_describe(&view, request->series, listing->share.total);
	g_autofree char *event = text_for_terminal(request->series->event);
	struct winsize terminal = {};

	printf("Function: %s\nBinary:   %s\n", function, binary);
	if (profile->filter) {
		g_autofree char *filter = text_for_terminal(profile->filter);

		printf("Where:    %s\n", filter);
	}
	printf("Total:    %s, %.2f%% of all %s; the shares below are of this\n\n", total,
	       amount_percent(listing->share.total, all), event);
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
	listing_print(listing, by_address, terminal.ws_col, stdout);
}

/* A profile whose function has neither lines nor code has nothing to show. */
static gboolean has_content(const Listing *listing)
{
	return listing->instructions->len || listing->lines->len > 1 ||
	       g_array_index(listing->lines, struct listed_line, 0).number;
}

static gboolean annotate(Profile *profile, const struct annotation_request *request, gboolean by_address,
			 GError **error)
{
	g_autoptr(GPtrArray) listings = annotation_create(profile, request, error);
	guint shown = 0;

	for (guint i = 0; i < profile->notices->len; i++)
		notice("%s", (char *)profile->notices->pdata[i]);
	if (!listings)
		return FALSE;

	for (guint i = 0; i < listings->len; i++) {
		if (!has_content(listings->pdata[i]))
			continue;
		fputs(shown++ ? "\n" : "", stdout);
		print_listing(profile, request, listings->pdata[i], by_address);
	}
	return shown ||
	       error_failed(error, "'%s' has neither source lines nor machine code to show", request->function);
}

/* The series to annotate, with the samples that match. */
static const struct series *select_series(const Presenter *presenter, Profile *profile, Offline *binaries,
					  GError **error)
{
	g_autoptr(GPtrArray) series = NULL;
	g_autofree char *no_match = NULL;

	/* Otherwise frames are named later, and only those in the function's own binaries. */
	if (query_uses(presenter->selection->query, FIELD_FUNCTION, FIELD_LINE)) {
		offline_index_all(binaries, profile);
		offline_name(binaries, profile);
	}
	if (!selection_apply(presenter->selection, profile, &(struct view){ 0 }, error))
		return NULL;

	series = presenter_choose_series(presenter, profile, TRUE, error);
	if (!series)
		return NULL;
	no_match = presenter_describe_no_match(profile, series->pdata[0]);
	if (!no_match)
		return series->pdata[0];
	error_failed(error, "%s", no_match);
	return NULL;
}

static gboolean check_folders(char **folders, GError **error)
{
	for (; folders && *folders; folders++)
		if (!g_file_test(*folders, G_FILE_TEST_IS_DIR))
			return error_failed(error, "--source-dir takes a folder, and %s is none", *folders);
	return TRUE;
}

int command_annotate(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("annotate FUNCTION [FILE...]");
	g_auto(GStrv) arguments = NULL, symbols = NULL, sources = NULL;
	g_auto(Presenter) presenter = { 0 };
	g_autoptr(Profile) profile = NULL;
	g_autoptr(Offline) binaries = NULL;
	const struct series *series;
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
	struct annotation_request request;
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

	paths = check_folders(sources, error) ? presenter_inputs(arguments + 1, error) : NULL;
	profile = paths ? selection_read_files(presenter.selection, paths, error) : NULL;
	binaries = profile ? offline_create((const char *const *)symbols, TRUE, error) : NULL;
	series = binaries ? select_series(&presenter, profile, binaries, error) : NULL;
	if (!series)
		return COMMAND_ERROR;

	request = (struct annotation_request){
		arguments[0], series, presenter.measure, binaries, { (const char *const *)sources, TRUE }
	};
	return annotate(profile, &request, by_address, error) ? 0 : COMMAND_ERROR;
}
