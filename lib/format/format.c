// SPDX-License-Identifier: GPL-2.0
#include "lib/format/format.h"

static const struct format formats[] = {
	{ "top", format_top, FORMAT_KEYS_ROWS, FORMAT_ALL_SERIES | FORMAT_SHOWS_LOSSES | FORMAT_FOR_PEOPLE },
	{ "tree", format_tree, FORMAT_KEYS_ROOTS, FORMAT_ALL_SERIES | FORMAT_FOR_PEOPLE },
	{ "callers", format_callers, FORMAT_KEYS_ROWS,
	  FORMAT_SHOWS_LOSSES | FORMAT_FOR_PEOPLE | FORMAT_TAKES_FUNCTION },
	{ "folded", format_folded, FORMAT_KEYS_ROOTS, FORMAT_NO_SUMMARY },
	{ "json", format_json, FORMAT_KEYS_ROWS, FORMAT_TAKES_FUNCTION },
	{ "pprof", format_pprof, FORMAT_KEYS_NONE,
	  FORMAT_ALL_SERIES | FORMAT_BINARY | FORMAT_WHOLE_FILE | FORMAT_NO_SUMMARY | FORMAT_ALL_LABELS },
	{ "html", format_html, FORMAT_KEYS_ROOTS, FORMAT_WHOLE_FILE | FORMAT_FOR_PEOPLE },
	{ "latency", format_latency, FORMAT_KEYS_ROWS, FORMAT_ALL_SERIES },
	{ "trace", format_trace, FORMAT_KEYS_NONE,
	  FORMAT_ALL_SERIES | FORMAT_WHOLE_FILE | FORMAT_FOR_PEOPLE | FORMAT_NO_SUMMARY | FORMAT_TIMES },
	{ "graph", format_graph, FORMAT_KEYS_ROOTS,
	  FORMAT_FOR_VIEWER | FORMAT_BINARY | FORMAT_FOR_PEOPLE | FORMAT_SHOWS_LOSSES },
	{ "survey", format_survey, FORMAT_KEYS_NONE,
	  FORMAT_FOR_VIEWER | FORMAT_ALL_LABELS | FORMAT_FOR_PEOPLE | FORMAT_SHOWS_LOSSES },
	{ "timeline", format_timeline, FORMAT_KEYS_NONE,
	  FORMAT_FOR_VIEWER | FORMAT_BINARY | FORMAT_FOR_PEOPLE | FORMAT_TIMES },
};

const struct format *format_find(const char *name, guint excluded_flags)
{
	for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
		if (!(formats[i].flags & excluded_flags) && !g_ascii_strcasecmp(formats[i].name, name))
			return &formats[i];
	return NULL;
}

char *format_list(guint excluded_flags)
{
	GString *list = g_string_new(NULL);

	for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
		if (!(formats[i].flags & excluded_flags))
			g_string_append_printf(list, "%s%s", list->len ? "|" : "", formats[i].name);
	return g_string_free(list, FALSE);
}
