// SPDX-License-Identifier: GPL-2.0
/* BOLT's fdata, through llvm-bolt's "pre-aggregated" lines: B for a branch, F for a run, and f for one after a call. */
#include "daemon/fdo/consumer.h"
#include "lib/error.h"

static gboolean check(const Program *program, GError **error G_GNUC_UNUSED)
{
	if (!program->has_relocations)
		notice("%s was linked without -Wl,--emit-relocs, so BOLT cannot move its functions, and may take those "
		       "with jump tables for a mismatch",
		       program->path);
	return TRUE;
}

static gboolean is_return(const Program *program, const struct stretch *branch)
{
	const struct flow *from = program_find_instruction(program, branch->from);
	const struct flow *before = program_find_instruction(program, branch->to - 1);

	return before && before->kind == FLOW_CALL && (!from || from->kind == FLOW_RETURN);
}

/* By address, how often a call has returned there. */
static GHashTable *count_returns(const Program *program, const GArray *list)
{
	GHashTable *returns = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < list->len; i++) {
		const struct count *count = &g_array_index(list, struct count, i);
		void *address = GSIZE_TO_POINTER(count->stretch.to);

		if (count->stretch.kind == STRETCH_BRANCH && is_return(program, &count->stretch))
			g_hash_table_insert(returns, address,
					    GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(returns, address)) +
							     count->times));
	}
	return returns;
}

static void write_line(char kind, const struct stretch *stretch, guint64 times, FILE *out)
{
	if (times)
		fprintf(out, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "%s\n", kind, stretch->from, stretch->to, times,
			kind == 'B' ? " 0" : "");
}

static void write_input(const Program *program, const Counts *counts, FILE *out)
{
	g_autoptr(GArray) list = counts_list(counts);
	g_autoptr(GHashTable) returns = count_returns(program, list);

	for (guint i = 0; i < list->len; i++) {
		const struct count *count = &g_array_index(list, struct count, i);
		void *start = GSIZE_TO_POINTER(count->stretch.from);
		guint64 returned = GPOINTER_TO_SIZE(g_hash_table_lookup(returns, start));
		guint64 after_call = MIN(returned, count->times);

		if (count->stretch.kind == STRETCH_BRANCH) {
			write_line('B', &count->stretch, count->times, out);
			continue;
		}
		g_hash_table_insert(returns, start, GSIZE_TO_POINTER(returned - after_call));
		write_line('f', &count->stretch, after_call, out);
		write_line('F', &count->stretch, count->times - after_call, out);
	}
}

const struct consumer bolt_consumer = {
	.name = "bolt",
	.tool = "llvm-bolt",
	.package = "bolt-19",
	.arguments = { "--aggregate-only", "--pa", "--ignore-build-id", "-p", CONSUMER_INPUT, "-o", CONSUMER_OUTPUT },
	.check = check,
	.write_input = write_input,
};
