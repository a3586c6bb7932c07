// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/offline.h"
#include "lib/diff/differ.h"
#include "lib/error.h"
#include "lib/output.h"
#include "tools/cli/commands.h"
#include "tools/cli/control_client.h"
#include "tools/cli/presenter_flags.h"
#include "tools/cli/remote_query.h"
#include "tools/cli/server_flags.h"
#include "tools/cli/spool_query.h"

#define EXIT_CROSSED 3

/* Where the samples are: in files, in a collector, or else in a spool. */
typedef struct origin {
	GStrv paths;
	ServerFlags server;
	char *folder, *socket;
} Origin;

static void origin_deinit(Origin *origin)
{
	g_strfreev(origin->paths);
	server_flags_deinit(&origin->server);
	g_free(origin->folder);
	g_free(origin->socket);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_deinit)

static void add_side_options(Sides *sides, Origin *origin, GOptionContext *context)
{
	const GOptionEntry options[] = {
		{ "before", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sides->conditions[DIFF_BEFORE],
		  "The samples before, as in 'host == web1'; the default is all that are not after", "EXPR" },
		{ "after", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sides->conditions[DIFF_AFTER],
		  "The samples after; the default is all that are not before", "EXPR" },
		{ "since", 0, 0, G_OPTION_ARG_STRING, &sides->since,
		  "After begins this long ago, or at this date; without files, the default is " DEFAULT_SINCE, "TIME" },
		{ "until", 0, 0, G_OPTION_ARG_STRING, &sides->until, "After ends this long ago, or at this date",
		  "TIME" },
		{ "before-since", 0, 0, G_OPTION_ARG_STRING, &sides->before_since,
		  "Where before begins; the default makes it as long as after", "TIME" },
		{ "before-until", 0, 0, G_OPTION_ARG_STRING, &sides->before_until,
		  "Where before ends; the default is where after begins", "TIME" },
		{ "run", 0, 0, G_OPTION_ARG_STRING, &sides->run, "One profile or trigger, as in `kstrobe query`",
		  "NAME" },
		{ "dir", 0, 0, G_OPTION_ARG_FILENAME, &origin->folder, "The spool; the default is the daemon's",
		  "DIR" },
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, &origin->socket, "The default is " DEFAULT_CONTROL_SOCKET,
		  "PATH" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &origin->paths, NULL, NULL },
		{ 0 },
	};

	g_option_context_add_main_entries(context, options, NULL);
	server_flags_add_options(&origin->server, context);
}

static void add_differ_options(Differ *differ, GOptionContext *context)
{
	const GOptionEntry options[] = {
		{ "fail-above", 0, 0, G_OPTION_ARG_STRING, &differ->fail_above,
		  "Exit with status 3 if a row has grown, and by about this much or more", "PERCENT" },
		{ "min-share", 0, 0, G_OPTION_ARG_STRING, &differ->min_share,
		  "Smaller rows fail nothing; the default is " DIFF_DEFAULT_MIN_SHARE, "PERCENT" },
		{ "confidence", 0, 0, G_OPTION_ARG_STRING, &differ->confidence,
		  "That all intervals hold at once; the default is " DIFF_DEFAULT_CONFIDENCE, "PERCENT" },
		{ "scale", 0, 0, G_OPTION_ARG_STRING, &differ->scale,
		  "Compare shares, which is the default, weight for each second, or plain sums", "share|rate|sum" },
		{ "sample-weight", 0, 0, G_OPTION_ARG_STRING, &differ->sample_weight,
		  "What one sample weighs, for input that has no counts", "N" },
		{ "sort", 0, 0, G_OPTION_ARG_STRING, &differ->sort, "Which change ranks the rows; the default is self",
		  "self|total" },
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &differ->presenter.format_name, "The default is top",
		  "top|json" },
		{ 0 },
	};

	g_option_context_add_main_entries(context, options, NULL);
	presenter_add_row_options(&differ->presenter, context);
	presenter_add_file_options(&differ->presenter, context);
}

static gboolean check_origin(const Origin *origin, Differ *differ, GError **error)
{
	guint files = origin->paths ? g_strv_length(origin->paths) : 0;

	differ->sides.source = !files ? DIFF_RECORDER : files == 1 ? DIFF_ONE_FILE : DIFF_TWO_FILES;
	if (origin->server.url && (origin->folder || origin->socket))
		return error_usage(error, "--dir and --socket are for this host's spool, and do not go with --server");
	if (!files)
		return TRUE;

	if (files > DIFF_SIDES)
		return error_usage(error, "diff takes at most two files, not %u; a folder stands for the files in it",
				   files);
	if (origin->server.url || origin->folder || origin->socket || differ->sides.run)
		return error_usage(error, "--server, --dir, --socket and --run do not go with files");
	if (g_str_equal(origin->paths[0], origin->paths[files - 1]) && file_can_be_read_once(origin->paths[0]))
		return error_usage(error, "'%s' cannot be read twice, once for each side; save it to a file",
				   origin->paths[0]);
	return presenter_check_output((const char *const *)origin->paths, differ->presenter.output, error);
}

static Profile *ask_collector(const struct http_peer *collector, const Differ *differ, enum diff_side side,
			      GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Wish *wish = differ_wish(differ, side, pool);
	g_autoptr(Profile) sum = remote_query(collector, wish, differ->sides.selections[side], error);

	if (!sum || sum->series->len)
		return g_steal_pointer(&sum);
	error_failed(error, "%s", wish_explain_nothing(wish, sum));
	return NULL;
}

static Profile *read_side(const Origin *origin, Differ *differ, enum diff_side side, GError **error)
{
	char **symbols = differ->presenter.symbols;
	g_autoptr(Profile) profile = NULL;
	Sides *sides = &differ->sides;

	if (sides->source != DIFF_RECORDER)
		profile = selection_read_range(
			sides->selections[side],
			(const char *const[]){ origin->paths[sides->source == DIFF_TWO_FILES ? side : 0], NULL },
			sides->ranges[side], error);
	else if (origin->server.url)
		profile = ask_collector(&origin->server.peer, differ, side, error);
	else
		profile = spool_query(origin->folder, origin->socket, sides->selections[side], sides->ranges[side],
				      sides->run, error);

	if (profile && sides->source != DIFF_RECORDER)
		offline_name_by_paths(profile);
	if (profile && (!symbols || presenter_name_from(profile, symbols, error)))
		return g_steal_pointer(&profile);
	g_prefix_error(error, "%s: ", diff_side_names[side]);
	return NULL;
}

static int compare(const Origin *origin, Differ *differ, GError **error)
{
	g_autoptr(Profile) before = read_side(origin, differ, DIFF_BEFORE, error);
	g_autoptr(Profile) after = before ? read_side(origin, differ, DIFF_AFTER, error) : NULL;
	g_autoptr(Diff) diff = after ? differ_compare(differ, (Profile *[]){ before, after }, error) : NULL;
	g_autoptr(Output) output = diff ? output_open(differ->presenter.output, error) : NULL;

	if (!output || !differ_show(differ, diff, output->file, error) || !output_finish(output, error))
		return COMMAND_ERROR;
	return diff->crossed ? EXIT_CROSSED : 0;
}

int command_diff(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[BEFORE [AFTER]]");
	g_auto(Differ) differ = { 0 };
	g_auto(Origin) origin = { 0 };

	g_option_context_set_summary(
		context, "Ranks functions by their change between two files, or between two times or sets of labels.\n"
			 "Those are of one file, of what kstrobed has recorded here, or with --server of a fleet.");
	add_differ_options(&differ, context);
	add_side_options(&differ.sides, &origin, context);
	if (!g_option_context_parse(context, &argc, &argv, error) || !server_flags_prepare(&origin.server, error) ||
	    !check_origin(&origin, &differ, error) || !differ_prepare(&differ, error))
		return COMMAND_ERROR;
	return compare(&origin, &differ, error);
}
