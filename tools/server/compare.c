// SPDX-License-Identifier: GPL-2.0
#include "tools/server/compare.h"

#include "lib/diff/differ.h"
#include "lib/error.h"
#include "tools/server/reports.h"

typedef struct comparison {
	Differ differ;
	Profile *sums[DIFF_SIDES];
	Diff *diff;
} Comparison;

static const char *const file_parameters[] = { "before-file", "after-file" };

static gboolean comparison_run(Comparison *comparison, const Archive *archive, const Request *request, GError **error)
{
	const Sides *sides = &comparison->differ.sides;
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GError) fault = NULL;

	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		const struct demand demand = { differ_wish(&comparison->differ, side, pool), sides->selections[side],
					       sides->ranges[side],
					       request_parameters(request, file_parameters[side]) };

		comparison->sums[side] = archive->read(archive, &demand, error);
		if (!comparison->sums[side]) {
			g_prefix_error(error, "%s: ", diff_side_names[side]);
			return FALSE;
		}
	}

	comparison->diff = differ_compare(&comparison->differ, comparison->sums, &fault);
	return comparison->diff || error_usage(error, "%s", fault->message);
}

static void comparison_deinit(Comparison *comparison)
{
	g_clear_pointer(&comparison->diff, diff_destroy);
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		g_clear_pointer(&comparison->sums[side], profile_destroy);
	differ_deinit(&comparison->differ);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_deinit)

static enum diff_source source_of(const Archive *archive, const Request *request)
{
	const char *const none[] = { NULL };
	const char *const *before = (const char *const *)request_parameters(request, file_parameters[DIFF_BEFORE]);
	const char *const *after = (const char *const *)request_parameters(request, file_parameters[DIFF_AFTER]);

	if (archive->kind != ARCHIVE_FILES)
		return DIFF_RECORDER;
	return g_strv_equal(before ?: none, after ?: none) ? DIFF_ONE_FILE : DIFF_TWO_FILES;
}

static gboolean prepare(Differ *differ, const Archive *archive, Request *request, GError **error)
{
	*differ = (Differ){
		.sides = { .conditions = { g_strdupv(request_parameters(request, "before")),
					   g_strdupv(request_parameters(request, "after")) },
			   .since = g_strdup(request_parameter(request, "since")),
			   .until = g_strdup(request_parameter(request, "until")),
			   .before_since = g_strdup(request_parameter(request, "before-since")),
			   .before_until = g_strdup(request_parameter(request, "before-until")),
			   .run = g_strdup(request_parameter(request, "run")),
			   .source = source_of(archive, request) },
		.scale = g_strdup(request_parameter(request, "scale")),
		.sort = g_strdup(request_parameter(request, "sort")),
		.fail_above = g_strdup(request_parameter(request, "fail-above")),
		.min_share = g_strdup(request_parameter(request, "min-share")),
		.confidence = g_strdup(request_parameter(request, "confidence")),
		.sample_weight = g_strdup(request_parameter(request, "sample-weight")),
	};
	return reports_read_presenter(archive, request, &differ->presenter, error) && differ_prepare(differ, error) &&
	       reports_read_schemas(archive, request, differ->presenter.selection, error);
}

static gboolean show(void *data, FILE *out, GError **error)
{
	const Comparison *comparison = data;

	return differ_show(&comparison->differ, comparison->diff, out, error);
}

gboolean compare_serve(const Archive *archive, Request *request, GError **error)
{
	g_auto(Comparison) comparison = { 0 };

	return prepare(&comparison.differ, archive, request, error) &&
	       comparison_run(&comparison, archive, request, error) &&
	       reports_reply(request, comparison.differ.presenter.format, show, &comparison, error);
}

gboolean compare_check(Request *request, GError **error)
{
	g_auto(Differ) differ = { 0 };

	return prepare(&differ, &(Archive){ .kind = ARCHIVE_FLEET }, request, error);
}
