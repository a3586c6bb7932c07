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

/* With no "<" in it, nothing can end the element or open a comment. JSON has that character only within strings. */
static void write_members(json_t *object, FILE *out)
{
	g_autofree char *text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
	const char *rest = text;

	for (const char *bracket; (bracket = strchr(rest, '<')); rest = bracket + 1) {
		fwrite(rest, 1, bracket - rest, out);
		fputs("\\u003c", out);
	}
	fputs(rest, out);
	json_decref(object);
}

/* With jansson, or even printf, the numbers of a large graph cost more than its tree. */
static void write_column(const char *name, const guint64 *numbers, gsize count, FILE *out)
{
	fprintf(out, ",\"%s\":[", name);
	for (gsize i = 0; i < count; i++) {
		char text[sizeof(",18446744073709551615")], *end = text + sizeof(text), *at = end;

		for (guint64 rest = numbers[i]; rest || at == end; rest /= 10)
			*--at = (char)('0' + rest % 10);
		if (i)
			*--at = ',';
		fwrite_unlocked(at, 1, end - at, out);
	}
	fputc(']', out);
}

static void write_graph(const CallTree *tree, const struct view *view, guint64 min_total, FILE *out)
{
	g_autofree guint32 *places = g_new0(guint32, intern_count(tree->frames) + 1); /* among names, from 1 */
	g_autofree guint64 *frames = g_new(guint64, tree->count), *depths = g_new(guint64, tree->count);
	g_autofree guint64 *totals = g_new(guint64, tree->count), *selves = g_new(guint64, tree->count);
	json_t *names = json_array(), *kinds = json_array();
	gsize count = 0;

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
		frames[count] = places[call->frame] - 1;
		depths[count] = call->depth;
		totals[count] = call->total;
		selves[count++] = view_value(view, call->self);
	}
	write_members(json_pack("{so so}", "names", names, "kinds", kinds), out);
	write_column("frame", frames, count, out);
	write_column("depth", depths, count, out);
	write_column("total", totals, count, out);
	write_column("self", selves, count, out);
}

static void add_text(json_t *array, const char *text)
{
	g_autofree char *safe = text_for_terminal(text);

	json_array_append_new(array, json_string(safe));
}

static void write_data(const struct report *report, const CallTree *tree, FILE *out)
{
	const struct series *series = report->series->pdata[0];
	g_auto(GStrv) lines = summary_lines(report->profile, series);
	g_autofree char *event = text_for_terminal(series->event);
	g_autofree char *unit = text_for_terminal(report->view.measure == MEASURE_SAMPLES ? "samples" : series->unit);
	json_t *summary = json_array(), *notices = json_array();
	guint64 min_total = smallest_total_shown(tree);

	for (char **line = lines; *line; line++)
		add_text(summary, *line);
	for (guint i = 0; i < report->profile->notices->len; i++)
		add_text(notices, report->profile->notices->pdata[i]);
	if (min_total)
		json_array_append_new(notices,
				      json_sprintf("Calls under %.2g%% are left out of the graph and of searches.",
						   amount_percent(min_total, tree->calls[0].total)));

	fputc('{', out);
	write_members(json_pack("{ss ss so so}", "event", event, "unit", unit, "summary", summary, "notices", notices),
		      out);
	fputs(",\"graph\":{", out);
	write_graph(tree, &report->view, min_total, out);
	fputs("}}", out);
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

gboolean format_html(const struct report *report, FILE *out, GError **error)
{
	g_autoptr(CallTree) tree =
		call_tree_create(report->profile, report->series->pdata[0], &report->view, CALL_ORDER_NAME, error);
	g_autofree char *script_hash = policy_hash(script);
	g_autofree char *style_hash = policy_hash(style);

	if (!tree)
		return FALSE;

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
	write_data(report, tree, out);
	fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", script);
	return TRUE;
}
