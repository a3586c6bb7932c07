// SPDX-License-Identifier: GPL-2.0
/*
 * A flame graph in one file: the script and style sheet of tools/web/, and the call tree as JSON in the shape that
 * tools/web/src/report.ts declares. Names appear only in that JSON. The page's policy lets nothing else run or load.
 */
#include <jansson.h>
#include <string.h>

#include "lib/call_tree.h"
#include "lib/format/format.h"
#include "lib/summary.h"
#include "lib/text.h"

/* Past this many, the smallest calls are left out; their weight stays in their callers' totals. */
#define MAX_CALLS 500000

static const unsigned char script[] = {
#include "web/report.js.inc"
};

static const unsigned char style[] = {
#include "web/report.css.inc"
};

static gsize count_calls(const CallTree *tree, guint64 min_total)
{
	gsize count = 0;

	for (gsize i = 0; i < tree->count; i++)
		count += tree->calls[i].total >= min_total;
	return count;
}

static guint64 smallest_total_shown(const CallTree *tree)
{
	guint64 min_total = 0;

	/* One endless stack would leave nothing but the root, so the limit gives way to the largest calls. */
	while (min_total < tree->calls[0].total / 4 && count_calls(tree, min_total) > MAX_CALLS)
		min_total = MAX(min_total * 2, 2);
	return min_total;
}

static json_t *graph_of(const CallTree *tree, const struct view *view, guint64 min_total)
{
	g_autofree guint32 *places = g_new0(guint32, intern_count(tree->frames) + 1); /* among names, from 1 */
	json_t *names = json_array(), *kinds = json_array();
	json_t *frames = json_array(), *depths = json_array(), *totals = json_array(), *selves = json_array();

	for (const struct call *call = tree->calls; call < tree->calls + tree->count; call++) {
		if (call->total < min_total)
			continue;

		if (!places[call->frame]) {
			const struct frame *frame = call_tree_frame(tree, call->frame);
			g_autofree char *title = frame_full_title(frame, "");

			json_array_append_new(names, json_string(title));
			json_array_append_new(kinds, json_string(frame_kind_name(frame)));
			places[call->frame] = json_array_size(names);
		}
		json_array_append_new(frames, json_integer(places[call->frame] - 1));
		json_array_append_new(depths, json_integer(call->depth));
		json_array_append_new(totals, json_integer((json_int_t)call->total));
		json_array_append_new(selves, json_integer((json_int_t)view_value(view, call->self)));
	}
	return json_pack("{so so so so so so}", "names", names, "kinds", kinds, "frame", frames, "depth", depths,
			 "total", totals, "self", selves);
}

static void add_text(json_t *array, const char *text)
{
	g_autofree char *safe = text_for_terminal(text);

	json_array_append_new(array, json_string(safe));
}

static char *page_data(const struct report *report, const CallTree *tree)
{
	const struct series *series = report->series->pdata[0];
	g_auto(GStrv) lines = summary_lines(report->profile, series);
	g_autofree char *event = text_for_terminal(series->event);
	g_autofree char *unit = text_for_terminal(report->view.measure == MEASURE_SAMPLES ? "samples" : series->unit);
	json_t *summary = json_array(), *notices = json_array();
	guint64 min_total = smallest_total_shown(tree);
	json_auto_t *data = NULL;

	for (char **line = lines; *line; line++)
		add_text(summary, *line);
	for (guint i = 0; i < report->profile->notices->len; i++)
		add_text(notices, report->profile->notices->pdata[i]);
	if (min_total)
		json_array_append_new(notices,
				      json_sprintf("Calls under %.2g%% are left out of the graph and of searches.",
						   amount_percent(min_total, tree->calls[0].total)));

	data = json_pack("{ss ss so so so}", "event", event, "unit", unit, "summary", summary, "notices", notices,
			 "graph", graph_of(tree, &report->view, min_total));
	return json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII);
}

static char *policy_hash(const unsigned char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, text, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* With no "<" in it, nothing can end the element or open a comment. JSON has that character only within strings. */
static void write_script_data(const char *json, FILE *out)
{
	for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
		fwrite(json, 1, bracket - json, out);
		fputs("\\u003c", out);
	}
	fputs(json, out);
}

gboolean format_html(const struct report *report, FILE *out, GError **error)
{
	g_autoptr(CallTree) tree =
		call_tree_create(report->profile, report->series->pdata[0], &report->view, CALL_ORDER_NAME, error);
	g_autofree char *script_hash = policy_hash(script);
	g_autofree char *style_hash = policy_hash(style);
	g_autofree char *data = NULL;

	if (!tree)
		return FALSE;
	data = page_data(report, tree);

	fprintf(out,
		"<!DOCTYPE html>\n"
		"<html lang=\"en\">\n"
		"<head>\n"
		"<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
		"form-action 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>kstrobe flame graph</title>\n"
		"<style>%s</style>\n"
		"</head>\n"
		"<body>\n"
		"<noscript>The flame graph needs JavaScript.</noscript>\n"
		"<script type=\"application/json\" id=\"report\">",
		script_hash, style_hash, style);
	write_script_data(data, out);
	fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", script);
	return TRUE;
}
