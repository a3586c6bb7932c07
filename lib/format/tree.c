// SPDX-License-Identifier: GPL-2.0
/* For each series, its summary and its calls from the root down, the largest first. */
#include "lib/call_tree.h"
#include "lib/format/format.h"
#include "lib/summary.h"

#define MIN_PERCENT 0.1

/* Deeper calls give their depth as a number, or the output would grow with the square of it. */
#define MAX_INDENTED_DEPTH 64

/* The one that is shown first comes last. Buckets of time, and calls of one size, keep the tree's order. */
static int compare_callees(const void *a, const void *b, void *tree)
{
	const struct call *left = *(const struct call *const *)a, *right = *(const struct call *const *)b;

	if (left->total != right->total && !view_key_is_time(call_tree_frame(tree, left->frame)->key))
		return left->total < right->total ? -1 : 1;
	return (left < right) - (left > right);
}

static void push_callees(GPtrArray *pending, const CallTree *tree, const struct call *caller)
{
	guint before = pending->len;

	for (const struct call *call = caller + 1; call < tree->calls + caller->end; call = tree->calls + call->end)
		if (amount_percent(call->total, tree->calls[0].total) >= MIN_PERCENT)
			g_ptr_array_add(pending, (void *)call);
	if (pending->len > before)
		g_qsort_with_data(pending->pdata + before, (int)(pending->len - before), sizeof(void *),
				  compare_callees, (void *)tree);
}

static void print_calls(const CallTree *tree, const struct view *view, const struct series *series, FILE *out)
{
	g_autoptr(GPtrArray) titles = call_tree_titles(tree, KERNEL_MARK_TEXT), pending = g_ptr_array_new();
	guint64 whole = tree->calls[0].total;
	gsize hidden = tree->count - 1;

	fprintf(out, "%7s %7s %13s  call\n", "total", "self",
		view->measure == MEASURE_SAMPLES ? "total samples" : "total weight");

	for (push_callees(pending, tree, tree->calls); pending->len; hidden--) {
		const struct call *call = g_ptr_array_steal_index(pending, pending->len - 1);
		g_autofree char *amount = view_describe(view, series, call->total);

		fprintf(out, "%6.2f%% %6.2f%% %13s%*s", amount_percent(call->total, whole),
			amount_percent(view_value(view, call_tree_self(tree, call)), whole), amount,
			2 * (int)MIN(call->depth, MAX_INDENTED_DEPTH), "");
		if (call->depth > MAX_INDENTED_DEPTH)
			fprintf(out, "(%u) ", call->depth);
		fprintf(out, "%s\n", (char *)titles->pdata[call->frame - 1]);
		push_callees(pending, tree, call);
	}

	if (hidden)
		fprintf(out, "(%zu more, each under %g%%)\n", hidden, MIN_PERCENT);
}

gboolean format_tree(const struct report *report, FILE *out, GError **error)
{
	for (guint i = 0; i < report->series->len; i++) {
		const struct series *series = report->series->pdata[i];
		g_autoptr(CallTree) tree = call_tree_create(report->profile, series, &report->view, error);

		if (!tree)
			return FALSE;

		summary_print(report->profile, series, out);
		print_calls(tree, &report->view, series, out);
		if (i + 1 < report->series->len || report->is_one_of_many)
			fputc('\n', out);
	}
	return TRUE;
}
