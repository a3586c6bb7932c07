// SPDX-License-Identifier: GPL-2.0
/*
 * A flame graph in one file: the script and style sheet of tools/web/, and the call tree as JSON in the shape that
 * tools/web/src/report.ts declares. Names appear only in that JSON. The page's policy lets nothing else run or load.
 */
#include <jansson.h>
#include <string.h>

#include "lib/format/format.h"
#include "lib/format/graph.h"
#include "lib/format/json.h"
#include "lib/summary.h"

#define MAX_CALLS 500000

static const unsigned char script[] = {
#include "web/report.js.inc"
};

static const unsigned char style[] = {
#include "web/report.css.inc"
};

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

/* Each in base64, which needs no escaping. */
static void write_numbers(const Graph *graph, FILE *out)
{
	for (gsize i = 0; i < GRAPH_COLUMNS; i++) {
		g_autofree char *text = g_base64_encode(graph->columns[i].numbers, column_bytes(&graph->columns[i]));

		fputs(i ? ",\"" : "\"", out);
		fputs(text, out);
		fputc('"', out);
	}
}

static void write_data(const struct report *report, const Graph *graph, FILE *out)
{
	const struct series *series = report->series->pdata[0];
	const char *unit = report->view.measure == MEASURE_SAMPLES ? "samples" : series->unit;
	g_auto(GStrv) lines = summary_lines(report->profile, series);
	json_t *summary = json_array(), *notices = json_array();

	for (char **line = lines; *line; line++)
		json_array_append_new(summary, json_string(*line));
	for (guint i = 0; i < report->profile->notices->len; i++)
		json_array_append_new(notices, json_of_name(report->profile->notices->pdata[i]));
	if (graph->notice)
		json_array_append_new(notices, json_string(graph->notice));

	fputc('{', out);
	write_members(json_pack("{so so so so sO so}", "event", json_of_name(series->event), "unit", json_of_name(unit),
				"summary", summary, "notices", notices, "frames", graph->frames, "columns",
				columns_describe(graph->columns, GRAPH_COLUMNS)),
		      out);
	fputs(",\"numbers\":[", out);
	write_numbers(graph, out);
	fputs("]}", out);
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
	g_autoptr(Graph) graph =
		graph_create(report->profile, report->series->pdata[0], &report->view, MAX_CALLS, error);
	g_autofree char *script_hash = policy_hash(script);
	g_autofree char *style_hash = policy_hash(style);

	if (!graph)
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
	write_data(report, graph, out);
	fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", script);
	return TRUE;
}
