// SPDX-License-Identifier: GPL-2.0
/* For each series, its summary and its calls from the root down, the largest first. */
#include "lib/call_tree.h"
#include "lib/format/format.h"
#include "lib/summary.h"

#define MIN_PERCENT 0.1

/* Deeper calls give their depth as a number, or the output would grow with the square of it. */
#define MAX_INDENTED_DEPTH 64

static void print_calls(const CallTree *tree, const struct view *view, const struct series *series, FILE *out)
{
	g_autoptr(GPtrArray) titles = call_tree_titles(tree, KERNEL_MARK_TEXT);
	guint64 whole = tree->calls[0].total;
	gsize hidden = 0;

	fprintf(out, "%7s %7s %13s  call\n", "total", "self",
		view->measure == MEASURE_SAMPLES ? "total samples" : "total weight");

	for (const struct call *call = tree->calls + 1; call < tree->calls + tree->count; call++) {
		g_autofree char *amount = NULL;

		if (amount_percent(call->total, whole) < MIN_PERCENT) {
			hidden++;
			continue;
		}

		amount = view_describe(view, series, call->total);
		fprintf(out, "%6.2f%% %6.2f%% %13s%*s", amount_percent(call->total, whole),
			amount_percent(view_value(view, call->self), whole), amount,
			2 * (int)MIN(call->depth, MAX_INDENTED_DEPTH), "");
		if (call->depth > MAX_INDENTED_DEPTH)
			fprintf(out, "(%u) ", call->depth);
		fprintf(out, "%s\n", (char *)titles->pdata[call->frame - 1]);
	}

	if (hidden)
		fprintf(out, "(%zu more, each under %g%%)\n", hidden, MIN_PERCENT);
}

gboolean format_tree(const struct report *report, FILE *out, GError **error)
{
	for (guint i = 0; i < report->series->len; i++) {
		const struct series *series = report->series->pdata[i];
		g_autoptr(CallTree) tree =
			call_tree_create(report->profile, series, &report->view, CALL_ORDER_TOTAL, error);

		if (!tree)
			return FALSE;

		summary_print(report->profile, series, out);
		print_calls(tree, &report->view, series, out);
		if (i + 1 < report->series->len || report->is_one_of_many)
			fputc('\n', out);
	}
	return TRUE;
}
