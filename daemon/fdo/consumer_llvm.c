// SPDX-License-Identifier: GPL-2.0
/* A sample profile for clang, through llvm-profgen's "unsymbolized profile": a list of runs, and one of branches. */
#include "daemon/fdo/consumer.h"
#include "lib/error.h"

static gboolean check(const Program *program, GError **error)
{
	if (!program->has_lines)
		return error_failed(error,
				    "%s has no line table; build it with -g -fdebug-info-for-profiling, record that "
				    "build, and name it before it is stripped",
				    program->path);
	if (!program->is_from_llvm)
		notice("%s was not built by clang, whose next build will find little that fits", program->path);
	else if (!program->has_discriminators && !program->has_pseudo_probes)
		notice("%s seems to be built without -fdebug-info-for-profiling, so the branches of one line cannot be "
		       "told apart",
		       program->path);
	return TRUE;
}

static void write_kind(const GArray *list, enum stretch_kind kind, const char *arrow, FILE *out)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	guint length = 0;

	for (guint i = 0; i < list->len; i++) {
		const struct count *count = &g_array_index(list, struct count, i);

		if (count->stretch.kind != kind || count->stretch.to == OUTSIDE)
			continue;
		g_string_append_printf(lines, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
				       count->stretch.from ?: PROFGEN_OUTSIDE, arrow, count->stretch.to, count->times);
		length++;
	}
	fprintf(out, "%u\n%s", length, lines->str);
}

static void write_input(const Program *program G_GNUC_UNUSED, const Counts *counts, FILE *out)
{
	g_autoptr(GArray) list = counts_list(counts);

	write_kind(list, STRETCH_RUN, "-", out);
	write_kind(list, STRETCH_BRANCH, "->", out);
}

const struct consumer llvm_consumer = {
	.name = "llvm",
	.tool = "llvm-profgen",
	.package = "llvm-19",
	.arguments = { "--unsymbolized-profile", CONSUMER_INPUT, "--use-offset=false", "--format=text", "--output",
		       CONSUMER_OUTPUT, "--binary" },
	.check = check,
	.write_input = write_input,
};
