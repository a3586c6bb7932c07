// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/compare.h"

#include "lib/diff/differ.h"
#include "lib/error.h"
#include "tools/collector/query/gather.h"
#include "tools/collector/query/serve.h"

typedef struct comparison {
	Differ differ;
	Profile *sums[DIFF_SIDES];
	Diff *diff;
} Comparison;

static gboolean comparison_run(Comparison *comparison, Collector *collector, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GError) fault = NULL;

	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		const Wish *wish = differ_wish(&comparison->differ, side, pool);
		Profile *sum = gather(collector, wish, error);

		comparison->sums[side] = sum;
		if (!sum)
			return FALSE;
		if (!sum->series->len)
			return http_fail(error, 404, "%s: %s", diff_side_names[side], wish_explain_nothing(wish, sum));
		wish_finish(wish, comparison->differ.sides.selections[side], sum);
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

static gboolean prepare(Differ *differ, Request *request, GError **error)
{
	*differ = (Differ){
		.sides = { .conditions = { g_strdupv(request_parameters(request, "before")),
					   g_strdupv(request_parameters(request, "after")) },
			   .since = g_strdup(request_parameter(request, "since")),
			   .until = g_strdup(request_parameter(request, "until")),
			   .before_since = g_strdup(request_parameter(request, "before-since")),
			   .before_until = g_strdup(request_parameter(request, "before-until")),
			   .run = g_strdup(request_parameter(request, "run")),
			   .source = DIFF_RECORDER },
		.scale = g_strdup(request_parameter(request, "scale")),
		.sort = g_strdup(request_parameter(request, "sort")),
		.fail_above = g_strdup(request_parameter(request, "fail-above")),
		.min_share = g_strdup(request_parameter(request, "min-share")),
		.confidence = g_strdup(request_parameter(request, "confidence")),
		.sample_weight = g_strdup(request_parameter(request, "sample-weight")),
	};
	return query_read_presenter(&differ->presenter, request, error) && differ_prepare(differ, error) &&
	       query_read_schemas(differ->presenter.selection, request, error);
}

static gboolean show(const Comparison *comparison, Request *request, GError **error)
{
	gboolean is_json = comparison->differ.presenter.format->write == format_json;
	g_autofree char *text = NULL;
	gsize size = 0;
	FILE *out = open_memstream(&text, &size);
	gboolean is_shown;

	if (!out)
		return error_errno(error, "cannot make a report");
	is_shown = differ_show(&comparison->differ, comparison->diff, out, error);
	if (fclose(out) && is_shown)
		return error_errno(error, "cannot make a report");
	return is_shown &&
	       request_reply(request, is_json ? TYPE_JSON : TYPE_TEXT, g_bytes_new_take(g_steal_pointer(&text), size));
}

gboolean compare_serve(Collector *collector, Request *request, GError **error)
{
	g_auto(Comparison) comparison = { 0 };

	return prepare(&comparison.differ, request, error) && comparison_run(&comparison, collector, error) &&
	       show(&comparison, request, error);
}

gboolean compare_check(Request *request, GError **error)
{
	g_auto(Differ) differ = { 0 };

	return prepare(&differ, request, error);
}
