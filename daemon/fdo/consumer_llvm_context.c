// SPDX-License-Identifier: GPL-2.0
/*
 * A context-sensitive profile for clang. For pseudo probes llvm-profgen takes contexts only from perf's text, so each
 * count is written as a made-up sample: its times, a stack, and branch records, the newest first.
 *
 * A run is counted between two records, and each record as a branch. So a run goes with the branch that ended it, and
 * is led to by a record from an idle instruction: one that is no call, and so adds to no count of a probe.
 */
#include "daemon/fdo/consumer.h"
#include "lib/error.h"

#define MAX_CALLERS 64

struct writer {
	const Program *program;
	const Counts *counts;
	guint64 idle;
	FILE *out;
};

static gboolean check(const Program *program, GError **error)
{
	if (!program->has_pseudo_probes)
		return error_failed(error,
				    "%s has no pseudo probes; build it with -g -fpseudo-probe-for-profiling and record "
				    "that build, or use --format llvm",
				    program->path);
	return llvm_consumer.check(program, error);
}

static guint64 find_idle_instruction(const Program *program)
{
	for (guint i = 0; i < program->routines->len; i++) {
		const GArray *flows = program_decode(program, &g_array_index(program->routines, struct routine, i));

		for (guint j = 0; j < flows->len; j++)
			if (g_array_index(flows, struct flow, j).kind == FLOW_PLAIN)
				return g_array_index(flows, struct flow, j).address;
	}
	return PROFGEN_OUTSIDE;
}

/* The stack is that of after the branch. Its leaf is outside, since a sample that lies in a prologue is dropped. */
static void write_sample(const struct writer *writer, struct stretch branch, guint64 run_start, guint64 times)
{
	const struct flow *flow = program_find_instruction(writer->program, branch.from);
	guint32 context = branch.context;

	fprintf(writer->out, "%" PRIu64 "\n\t%" PRIx64 "\n", times, PROFGEN_OUTSIDE);
	if (flow && flow->kind == FLOW_CALL)
		fprintf(writer->out, "\t%" PRIx64 "\n", flow->address + flow->size);
	if (flow && flow->kind == FLOW_RETURN && context)
		context = counts_context(writer->counts, context)->outer;
	for (guint depth = 0; context && depth < MAX_CALLERS; depth++) {
		fprintf(writer->out, "\t%" PRIx64 "\n", counts_context(writer->counts, context)->return_address);
		context = counts_context(writer->counts, context)->outer;
	}

	fprintf(writer->out, " 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0", branch.from, branch.to ?: PROFGEN_OUTSIDE);
	if (run_start)
		fprintf(writer->out, " 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0", writer->idle, run_start);
	fputs("\n", writer->out);
}

/* For a run whose branch is not among the counts. Nothing is counted for a branch that leads outside. */
static struct stretch make_up_branch(const struct writer *writer, const struct stretch *run)
{
	const struct flow *flow = program_find_instruction(writer->program, run->to);
	struct stretch branch = { run->to, OUTSIDE, run->context, STRETCH_BRANCH };

	if (flow && flow->kind == FLOW_RETURN && run->context)
		branch.to = counts_context(writer->counts, run->context)->return_address;
	return branch;
}

static gboolean ends_in(const struct stretch *run, const struct stretch *branch)
{
	return run->context == branch->context && run->to == (branch->kind == STRETCH_RUN ? branch->to : branch->from);
}

/* Takes its times from the branches that follow it in the list. No branch could end a run at a trap. */
static void write_run(const struct writer *writer, struct count *run, const struct count *end)
{
	const struct flow *last = program_find_instruction(writer->program, run->stretch.to);

	if (last && last->kind == FLOW_TRAP)
		return;
	for (struct count *branch = run + 1; run->times && branch < end && ends_in(&run->stretch, &branch->stretch);
	     branch++) {
		guint64 times = MIN(run->times, branch->times);

		if (branch->stretch.kind != STRETCH_BRANCH || !times)
			continue;
		write_sample(writer, branch->stretch, run->stretch.from, times);
		run->times -= times;
		branch->times -= times;
	}
	if (run->times)
		write_sample(writer, make_up_branch(writer, &run->stretch), run->stretch.from, run->times);
}

static void write_input(const Program *program, const Counts *counts, FILE *out)
{
	const struct writer writer = { program, counts, find_idle_instruction(program), out };
	const Elf64_Phdr *code = elf_layout_find_segment(&program->layout, PT_LOAD, PF_X);
	g_autofree char *name = g_path_get_basename(program->path);
	g_autoptr(GArray) list = counts_list(counts);
	struct count *first = (struct count *)list->data, *end = first + list->len;
	guint64 lead = code->p_offset % 4096;

	fprintf(out, "PERF_RECORD_MMAP2 1/1: [0x%" PRIx64 "(0x%" PRIx64 ") @ 0x%" PRIx64 " 00:00 0 0]: r-xp /%s\n",
		code->p_vaddr - lead, code->p_memsz + lead, code->p_offset - lead, name);
	for (struct count *count = first; count < end; count++) {
		if (count->stretch.kind == STRETCH_RUN)
			write_run(&writer, count, end);
		else if (count->times && count->stretch.from != OUTSIDE && count->stretch.to != OUTSIDE)
			write_sample(&writer, count->stretch, OUTSIDE, count->times);
	}
}

const struct consumer llvm_context_consumer = {
	.name = "llvm-context",
	.tool = "llvm-profgen",
	.package = "llvm-19",
	.arguments = { "--perfscript", CONSUMER_INPUT, "--format=text", "--output", CONSUMER_OUTPUT, "--binary" },
	.idle_warnings = "leaf external frame|contexts are truncated",
	.wants_contexts = TRUE,
	.check = check,
	.write_input = write_input,
};
