// SPDX-License-Identifier: GPL-2.0
/* A line for each stack, sorted by name, as flame graph tools read them. */
#include "lib/call_tree.h"
#include "lib/format/format.h"

gboolean format_folded(const struct report *report, FILE *out, GError **error)
{
	g_autoptr(CallTree) tree = call_tree_create(report->profile, report->series->pdata[0], &report->view, error);
	g_autoptr(GArray) lengths = g_array_new(FALSE, TRUE, sizeof(gsize)); /* of the path, up to each depth */
	g_autoptr(GString) path = g_string_new(NULL);
	g_autoptr(GPtrArray) titles = NULL;

	if (!tree)
		return FALSE;

	/* The format has no way to escape its separator. */
	titles = call_tree_titles(tree, KERNEL_MARK_FOLDED);
	for (guint i = 0; i < titles->len; i++)
		g_strdelimit(titles->pdata[i], ";", ':');

	for (const struct call *call = tree->calls; call < tree->calls + tree->count && !ferror(out); call++) {
		guint64 self = view_value(&report->view, call_tree_self(tree, call));

		g_array_set_size(lengths, call->depth + 1);
		if (call->depth) {
			g_string_truncate(path, g_array_index(lengths, gsize, call->depth - 1));
			if (call->depth > 1)
				g_string_append_c(path, ';');
			g_string_append(path, titles->pdata[call->frame - 1]);
			g_array_index(lengths, gsize, call->depth) = path->len;
		}
		if (self)
			fprintf(out, "%s %" G_GUINT64_FORMAT "\n", call->depth ? path->str : FRAME_NO_STACK, self);
	}
	return TRUE;
}
